# Zig's linker crashes on -bundle. Python loads a dynamic library just as well.
set(CMAKE_SHARED_MODULE_CREATE_CXX_FLAGS -shared)
