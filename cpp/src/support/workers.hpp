// Threads: OpenMP's in openmp_workers.cpp, or else the standard library's in own_workers.cpp.
#pragma once

#include <functional>

namespace fdsc::detail {

constexpr int max_threads = 1024;

/// How many threads a call gets that asks for `asked`, where 0 is the default.
int usable_threads(int asked);

using Work = std::function<void(int worker)>;

/// Runs `work`, which must not throw, on the calling thread as worker 0, and at most once on each
/// other worker below `count`.
void run_on_workers(int count, const Work& work);

}  // namespace fdsc::detail
