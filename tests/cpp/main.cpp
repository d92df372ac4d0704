// fdsc_tests [[-]NAME]: runs the tests whose names hold NAME or, after a minus, all the others.
#include <algorithm>
#include <cstdlib>
#include <fdsc/fdsc.hpp>
#include <iostream>

#include "check.hpp"

int main(int argc, char** argv) {
  constexpr int skipped = 77;  // what CTest is told to expect where the CPU lacks a set
  const char* forced = std::getenv("FDSC_SIMD");
  const std::vector<std::string> sets = fdsc::instruction_sets();
  const bool is_forced = forced != nullptr && *forced != '\0';
  if (is_forced && std::count(sets.begin(), sets.end(), forced) == 0) return skipped;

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
