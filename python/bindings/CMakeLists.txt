find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

pybind11_add_module(_core NO_EXTRAS module.cpp)
target_link_libraries(_core PRIVATE fdsc::fdsc)
# The process may hold another fdsc, whose symbols must not take the place of these.
target_link_options(_core PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)
# A wheel cannot count on MinGW's runtime libraries being installed.
target_link_options(_core PRIVATE $<$<BOOL:${MINGW}>:-static>)
install(TARGETS _core LIBRARY DESTINATION fdsc COMPONENT python)
