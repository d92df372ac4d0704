# A host with its own Eigen, whose flags are as hard on a guest as real ones get.
cmake_minimum_required(VERSION 3.21...4.0)
project(host LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
include_directories(SYSTEM ${HOST_EIGEN})
add_compile_options(-march=native -ffast-math -Wall -Wextra -Wconversion -Wshadow -Wpedantic -Werror)
add_link_options(-ffast-math)

if(FDSC_VIA STREQUAL add_subdirectory)
  add_subdirectory(${FDSC_SOURCE} fdsc)
elseif(FDSC_VIA STREQUAL FetchContent)
  include(FetchContent)
  FetchContent_Declare(fdsc URL ${FDSC_SOURCE})
  FetchContent_MakeAvailable(fdsc)
else()
  find_package(fdsc REQUIRED)
endif()

add_executable(filter filter.cpp)
target_link_libraries(filter PRIVATE fdsc::fdsc)
install(TARGETS filter)
