# Runs the manual's lines for ITK, which the test writes to the file that MANUAL names.
cmake_minimum_required(VERSION 3.21...4.0)
project(itk_host LANGUAGES C CXX)

find_package(ITK REQUIRED COMPONENTS ITKCommon)
include(${ITK_USE_FILE})
find_package(fdsc REQUIRED)

add_executable(itk_host main.cpp ${MANUAL})
target_link_libraries(itk_host PRIVATE fdsc::fdsc ${ITK_LIBRARIES})
