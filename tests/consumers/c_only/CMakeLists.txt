# A host that has never heard of C++.
cmake_minimum_required(VERSION 3.21...4.0)
project(c_only LANGUAGES C)

find_package(fdsc REQUIRED)
add_executable(filter ../filter.c)
target_compile_options(filter PRIVATE -std=c99 -pedantic -Wall -Wextra -Werror)
target_link_libraries(filter PRIVATE fdsc::fdsc)
