find_package(Threads REQUIRED)

add_executable(fdsc_tests main.cpp test_c_api.cpp test_denoiser.cpp test_dictionary.cpp
  test_steps.cpp test_threads.cpp test_views.cpp)
target_link_libraries(fdsc_tests PRIVATE fdsc::fdsc Threads::Threads)
fdsc_gcc_options(warnings -Wall -Wextra)
target_compile_options(fdsc_tests PRIVATE ${warnings})
if(FDSC_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
  target_link_libraries(fdsc_tests PRIVATE $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
endif()

# Needs Clang, and -fsanitize=fuzzer-no-link in CMAKE_CXX_FLAGS.
add_executable(fuzz_dictionary EXCLUDE_FROM_ALL fuzz_dictionary.cpp)
target_link_libraries(fuzz_dictionary PRIVATE fdsc::fdsc)
target_link_options(fuzz_dictionary PRIVATE -fsanitize=fuzzer)
