# How fdsc's own code is compiled, whatever the flags of a project that includes it.
function(fdsc_configure target)
  target_include_directories(${target} PRIVATE include src)
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 17 CXX_STANDARD_REQUIRED ON CXX_SCAN_FOR_MODULES OFF UNITY_BUILD OFF
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
    INTERPROCEDURAL_OPTIMIZATION OFF)
  target_compile_definitions(${target} PRIVATE $<$<NOT:$<CONFIG:Debug>>:NDEBUG>)
  target_compile_options(${target} PRIVATE
    # A host that names no build type would get a library too slow to use.
    $<$<NOT:$<CONFIG:Debug>>:-O3>
    # Padding is NaN inside, so -ffast-math must not reach us. The other two let loops with square
    # roots and selections vectorise, and change no result.
    -fno-fast-math -fno-math-errno -fno-trapping-math
    # Link-time optimisation would mix the instruction sets and the host's arithmetic with ours,
    # and part the embedded files from their labels.
    -fno-lto)
  if(PROJECT_IS_TOP_LEVEL)
    target_compile_options(${target} PRIVATE -Wall -Wextra)
  else()
    target_compile_options(${target} PRIVATE -w)  # a host's -Werror is for its own code
  endif()
endfunction()
