cmake_minimum_required(VERSION 3.21...4.0)
project(fdsc_native_benchmark LANGUAGES CXX)

add_subdirectory(../.. fdsc)
add_executable(time_slice time_slice.cpp)
target_link_libraries(time_slice PRIVATE fdsc::fdsc)
