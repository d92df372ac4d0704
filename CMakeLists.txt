cmake_minimum_required(VERSION 3.21...4.0)

# Before project(), which would choose Debug for clang-cl.
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR AND NOT CMAKE_BUILD_TYPE
   AND NOT DEFINED ENV{CMAKE_BUILD_TYPE})
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

project(fdsc VERSION 0.2.0 LANGUAGES CXX
  DESCRIPTION "Low-dose CT denoising by frequency decomposition and sparse coding")

if(MSVC AND NOT CMAKE_CXX_COMPILER_ID MATCHES "Clang|IntelLLVM")
  message(FATAL_ERROR
    "fdsc's kernels need vector extensions that MSVC lacks. Add \"C++ Clang tools for Windows\" in "
    "the Visual Studio Installer, and configure a new build folder with -T ClangCL (with Ninja, "
    "-DCMAKE_CXX_COMPILER=clang-cl). Programs built with MSVC can link the result.")
endif()

# On Windows and macOS, OpenMP's runtime would be one more library to find and to ship.
if(WIN32 OR APPLE)
  set(openmp_is_usual OFF)
else()
  set(openmp_is_usual ON)
endif()
option(FDSC_OPENMP "Use OpenMP's threads, if the compiler has them" ${openmp_is_usual})
option(FDSC_INSTALL "Install the library, its headers and its packages" ${PROJECT_IS_TOP_LEVEL})
option(FDSC_PYTHON "Build the Python extension" OFF)
option(FDSC_TESTS "Build the C++ and C tests" OFF)

add_subdirectory(cpp)
if(FDSC_PYTHON)
  add_subdirectory(python/bindings)
endif()
if(FDSC_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
