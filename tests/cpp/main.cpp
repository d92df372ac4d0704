// fdsc_tests [[-]NAME]: runs the tests whose names hold NAME or, after a minus, all the others.
#include <fdsc/fdsc.hpp>
#include <iostream>

#include "check.hpp"

int main(int argc, char** argv) {
  const bool others = argc > 1 && argv[1][0] == '-';
  const std::string part = argc > 1 ? argv[1] + (others ? 1 : 0) : "";
  int passed = 0;
  int failed = 0;
  for (const auto& [name, test] : tests()) {
    if ((name.find(part) != std::string::npos) == others) continue;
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
