# Sets `result` to options of GCC's, in the form that this compiler takes.
function(fdsc_gcc_options result)
  if(MSVC)
    list(TRANSFORM ARGN PREPEND /clang:)
  endif()
  set(${result} ${ARGN} PARENT_SCOPE)
endfunction()

# How fdsc's own code is compiled, whatever the flags of a project that includes it.
function(fdsc_configure target)
  target_include_directories(${target} PRIVATE include src)
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 17 CXX_STANDARD_REQUIRED ON CXX_SCAN_FOR_MODULES OFF UNITY_BUILD OFF
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
    INTERPROCEDURAL_OPTIMIZATION OFF)
  target_compile_definitions(${target} PRIVATE $<$<NOT:$<CONFIG:Debug>>:NDEBUG>)
  # A host that names no build type would get a library too slow to use.
  fdsc_gcc_options(optimised -O3)
  fdsc_gcc_options(always
    # Padding is NaN inside, so -ffast-math must not reach us. The other two let loops with square
    # roots and selections vectorise, and change no result.
    -fno-fast-math -fno-math-errno -fno-trapping-math
    # Link-time optimisation would mix the instruction sets and the host's arithmetic with ours,
    # and part the embedded files from their labels.
    -fno-lto)
  target_compile_options(${target} PRIVATE $<$<NOT:$<CONFIG:Debug>>:${optimised}> ${always})
  if(WIN32 AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # GCC spills wide vectors as if Windows' stack were aligned for them (its bug 54412).
    target_compile_options(${target} PRIVATE -Wa,-muse-unaligned-vector-move)
  endif()
  if(PROJECT_IS_TOP_LEVEL)
    fdsc_gcc_options(warnings -Wall -Wextra)
  else()
    set(warnings -w)  # a host's -Werror is for its own code
  endif()
  target_compile_options(${target} PRIVATE ${warnings})
endfunction()
