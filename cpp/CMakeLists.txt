# A host's include_directories() would put its own Eigen before ours.
set_directory_properties(PROPERTIES INCLUDE_DIRECTORIES "")

include(cmake/flags.cmake)
include(src/sources.cmake)

add_library(fdsc ${FDSC_SOURCES})
add_library(fdsc::fdsc ALIAS fdsc)
fdsc_configure(fdsc)
include(cmake/kernels.cmake)

target_compile_features(fdsc PUBLIC cxx_std_17)
target_include_directories(fdsc INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_include_directories(fdsc SYSTEM PRIVATE third_party/eigen)
target_compile_definitions(fdsc PRIVATE FDSC_VERSION="${PROJECT_VERSION}")
set_target_properties(fdsc PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(WIN32)
  target_sources(fdsc PRIVATE src/system/windows.cpp)
  set_target_properties(fdsc PROPERTIES DEFINE_SYMBOL FDSC_BUILDING_DLL)
else()
  target_sources(fdsc PRIVATE src/system/posix.cpp)
endif()
if(BUILD_SHARED_LIBS AND NOT MSVC)
  # Linked with -ffast-math or -Ofast, it would change the rounding of whoever loads it.
  target_link_options(fdsc PRIVATE -O3 -fno-fast-math)
endif()

set(data ${CMAKE_CURRENT_SOURCE_DIR}/data)
set_source_files_properties(src/system/embedded.cpp PROPERTIES
  OBJECT_DEPENDS "${data}/builtin.fdsc;${data}/networks.bin" COMPILE_DEFINITIONS FDSC_DATA="${data}")

find_package(Threads REQUIRED)
target_link_libraries(fdsc PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set(uses_openmp FALSE)
if(FDSC_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
  set(uses_openmp ${OpenMP_CXX_FOUND})
endif()
if(uses_openmp)
  target_sources(fdsc PRIVATE src/support/openmp_workers.cpp)
  target_link_libraries(fdsc PRIVATE OpenMP::OpenMP_CXX)
else()
  target_sources(fdsc PRIVATE src/support/own_workers.cpp)
endif()

if(FDSC_INSTALL)
  include(cmake/install.cmake)
endif()
