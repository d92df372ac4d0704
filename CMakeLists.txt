cmake_minimum_required(VERSION 3.21...4.0)
project(fdsc VERSION 0.2.0 LANGUAGES CXX
  DESCRIPTION "Low-dose CT denoising by frequency decomposition and sparse coding")

option(FDSC_OPENMP "Use OpenMP threads, if the compiler has them" ON)
option(FDSC_INSTALL "Install the library, its headers and its packages" ${PROJECT_IS_TOP_LEVEL})
option(FDSC_PYTHON "Build the Python extension" OFF)
option(FDSC_TESTS "Build the C++ and C tests" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

add_subdirectory(cpp)
if(FDSC_PYTHON)
  add_subdirectory(python/bindings)
endif()
if(FDSC_TESTS)
  add_subdirectory(tests/cpp)
endif()
