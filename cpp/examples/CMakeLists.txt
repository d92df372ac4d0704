# cmake -S cpp/examples -B build-examples -DCMAKE_PREFIX_PATH=<where fdsc is installed>
cmake_minimum_required(VERSION 3.21...4.0)
project(fdsc_examples LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(fdsc 0.1 REQUIRED)
link_libraries(fdsc::fdsc)

add_executable(minimal_c minimal.c)
add_executable(minimal_cpp minimal.cpp)
add_executable(reconstruction reconstruction.cpp)
