cmake_minimum_required(VERSION 3.18...4.0)
project(fdsc VERSION 0.1.0 LANGUAGES CXX)

option(FDSC_OPENMP "Use OpenMP threads, if the compiler has them" ON)
option(FDSC_PYTHON "Build the Python extension" OFF)

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

add_subdirectory(cpp)
if(FDSC_PYTHON)
  add_subdirectory(python/bindings)
endif()
