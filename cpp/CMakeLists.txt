include(src/sources.cmake)
add_library(fdsc ${FDSC_SOURCES})
add_library(fdsc::fdsc ALIAS fdsc)

function(fdsc_configure target)
  target_compile_features(${target} PUBLIC cxx_std_17)
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> PRIVATE src)
  # Padding is NaN inside, so a host's -ffast-math must not reach us. The last two let loops with
  # square roots and selections vectorise, and change no result.
  target_compile_options(${target} PRIVATE -Wall -Wextra -fno-fast-math -fno-math-errno
    -fno-trapping-math)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

fdsc_configure(fdsc)
target_include_directories(fdsc SYSTEM PRIVATE third_party/eigen)
target_compile_definitions(fdsc PRIVATE FDSC_VERSION="${PROJECT_VERSION}")

set(builtin ${CMAKE_CURRENT_SOURCE_DIR}/data/builtin.fdsc)
# Link-time optimisation would part the assembler's labels from the code that uses them.
set_source_files_properties(src/dictionary/builtin.cpp PROPERTIES OBJECT_DEPENDS ${builtin}
  COMPILE_DEFINITIONS FDSC_BUILTIN_DICTIONARY="${builtin}" COMPILE_OPTIONS -fno-lto)

# The hot loops, once more for each instruction set.
function(fdsc_add_kernels level)
  add_library(fdsc_${level} OBJECT src/kernels/table.cpp)
  fdsc_configure(fdsc_${level})
  target_compile_definitions(fdsc_${level} PRIVATE FDSC_LEVEL=${level} FDSC_LEVEL_NAME="${level}")
  target_compile_options(fdsc_${level} PRIVATE -ffp-contract=fast ${ARGN})
  target_sources(fdsc PRIVATE $<TARGET_OBJECTS:fdsc_${level}>)
endfunction()

include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__aarch64__ "" FDSC_ARM64)
check_cxx_symbol_exists(__x86_64__ "" FDSC_X86_64)
if(FDSC_ARM64)
  fdsc_add_kernels(neon)
else()
  fdsc_add_kernels(baseline)
endif()
if(FDSC_X86_64)
  set(avx512 -mfma -mavx512f -mavx512bw -mavx512dq -mavx512vl -mprefer-vector-width=512)
  fdsc_add_kernels(avx2 -mavx2 -mfma)
  fdsc_add_kernels(avx512 ${avx512})
  fdsc_add_kernels(avx512vnni ${avx512} -mavx512vnni)
endif()

find_package(Threads REQUIRED)
target_link_libraries(fdsc PRIVATE Threads::Threads)
if(FDSC_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
endif()
if(FDSC_OPENMP AND OpenMP_CXX_FOUND)
  target_link_libraries(fdsc PRIVATE OpenMP::OpenMP_CXX)
endif()
