cmake_minimum_required(VERSION 3.21...4.0)
project(fdsc_native_benchmark LANGUAGES CXX)

add_subdirectory(../.. fdsc)
add_executable(time_call time_call.cpp)
target_link_libraries(time_call PRIVATE fdsc::fdsc)
