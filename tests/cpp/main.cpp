// fdsc_tests [NAME]: runs the tests whose names hold NAME.
#include <fdsc/fdsc.hpp>
#include <iostream>

#include "check.hpp"

int main(int argc, char** argv) {
  const std::string wanted = argc > 1 ? argv[1] : "";
  int passed = 0;
  int failed = 0;
  for (const auto& [name, test] : tests()) {
    if (name.find(wanted) == std::string::npos) continue;
    try {
      test();
      ++passed;
    } catch (const std::exception& error) {
      std::cout << "FAILED " << name << ": " << error.what() << '\n';
      ++failed;
    }
  }
  std::cout << fdsc::instruction_set() << ": " << passed << " passed, " << failed << " failed\n";
  return failed == 0 && passed > 0 ? 0 : 1;
}
