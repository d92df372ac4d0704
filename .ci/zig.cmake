# Builds for macOS with Zig, which brings Apple's headers. Set CMAKE_SYSTEM_PROCESSOR to aarch64 or
# x86_64, and put .ci/tools.txt's Python on the PATH.
set(CMAKE_SYSTEM_NAME Darwin)
execute_process(COMMAND python -c "import ziglang; print(ziglang.__path__[0], end='/zig')"
  OUTPUT_VARIABLE zig COMMAND_ERROR_IS_FATAL ANY)
set(CMAKE_C_COMPILER ${zig} cc -target ${CMAKE_SYSTEM_PROCESSOR}-macos.11.0)
set(CMAKE_CXX_COMPILER ${zig} c++ -target ${CMAKE_SYSTEM_PROCESSOR}-macos.11.0)
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES CMAKE_SYSTEM_PROCESSOR)
set(CMAKE_CXX_ARCHIVE_CREATE "\"${zig}\" ar rcs <TARGET> <OBJECTS>")
set(CMAKE_CXX_ARCHIVE_FINISH "")
set(CMAKE_USER_MAKE_RULES_OVERRIDE ${CMAKE_CURRENT_LIST_DIR}/zig_rules.cmake)
# Nothing is installed, so nothing's paths are rewritten.
set(CMAKE_INSTALL_NAME_TOOL false CACHE FILEPATH "")
# Threads on macOS have stacks of only 512 kB.
set(CMAKE_CXX_FLAGS_INIT "-g0 -Werror=frame-larger-than -Wframe-larger-than=131072")
