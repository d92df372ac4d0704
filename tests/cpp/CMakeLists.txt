find_package(Threads REQUIRED)

add_executable(fdsc_tests main.cpp test_c_api.cpp test_denoiser.cpp test_dictionary.cpp
  test_golden.cpp test_steps.cpp test_threads.cpp test_views.cpp)
target_link_libraries(fdsc_tests PRIVATE fdsc::fdsc Threads::Threads)
fdsc_gcc_options(warnings -Wall -Wextra)
target_compile_options(fdsc_tests PRIVATE ${warnings})
target_compile_definitions(fdsc_tests PRIVATE FDSC_GOLDEN="${CMAKE_CURRENT_SOURCE_DIR}/golden")
if(FDSC_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
  target_link_libraries(fdsc_tests PRIVATE $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
endif()

# Windows finds a DLL in the working folder.
set(beside_library WORKING_DIRECTORY $<TARGET_FILE_DIR:fdsc>)
get_target_property(levels fdsc FDSC_LEVELS)
foreach(level IN LISTS levels)
  add_test(NAME ${level} COMMAND fdsc_tests -slow ${beside_library})
  set_tests_properties(${level} PROPERTIES ENVIRONMENT FDSC_SIMD=${level} SKIP_RETURN_CODE 77)
endforeach()
add_test(NAME slow COMMAND fdsc_tests slow ${beside_library})

if(BUILD_SHARED_LIBS)
  add_executable(unloading unloading.cpp)
  add_dependencies(unloading fdsc)
  target_include_directories(unloading PRIVATE ${PROJECT_SOURCE_DIR}/cpp/include)
  target_link_libraries(unloading PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  add_test(NAME unloading COMMAND unloading $<TARGET_FILE:fdsc>)
endif()

add_custom_target(renew_golden
  COMMAND ${CMAKE_COMMAND} -E env FDSC_RENEW_GOLDEN=1 $<TARGET_FILE:fdsc_tests> golden
  DEPENDS fdsc_tests ${beside_library} VERBATIM)

# Needs Clang, and -fsanitize=fuzzer-no-link in CMAKE_CXX_FLAGS.
add_executable(fuzz_dictionary EXCLUDE_FROM_ALL fuzz_dictionary.cpp)
target_link_libraries(fuzz_dictionary PRIVATE fdsc::fdsc)
target_link_options(fuzz_dictionary PRIVATE -fsanitize=fuzzer)
