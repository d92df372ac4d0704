#pragma once

#include <functional>
#include <string>
#include <vector>

#include "fdsc/export.h"

namespace fdsc {

/// How one call runs. Results never depend on it.
struct Execution {
  /// 0 uses default_threads().
  int threads = 0;
  /// Called on the calling thread with the finished share, from 0 to 1. Return false to cancel.
  std::function<bool(double)> progress;
};

/// OMP_NUM_THREADS or the cores that the process may use, held to its container's CPU quota. With
/// OpenMP, it follows the host's settings too, and is 1 in a forked child.
FDSC_EXPORT int default_threads();

/// The instruction set in use: the widest that the CPU has, or the one that FDSC_SIMD names.
FDSC_EXPORT const char* instruction_set();

/// The values of FDSC_SIMD that this CPU can run, narrowest first.
FDSC_EXPORT std::vector<std::string> instruction_sets();

FDSC_EXPORT const char* version();

}  // namespace fdsc
