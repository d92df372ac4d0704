#include <omp.h>

#include <algorithm>
#include <thread>

#include "support/workers.hpp"
#include "system/process.hpp"

namespace fdsc::detail {

int usable_threads(int asked) {
  static const int quota = std::min(system::quota_cores(), max_threads);
  // libgomp's threads do not survive a fork, and it would wait for them for ever.
  if (system::forks() > 0) return 1;
  if (omp_get_active_level() >= omp_get_max_active_levels()) return 1;
  return asked > 0 ? asked : std::min(omp_get_max_threads(), quota);
}

void run_on_workers(int count, const Work& work) {
  static const bool inherited = system::forked_without_exec();
  if (!inherited) {
#pragma omp parallel num_threads(count)
    work(omp_get_thread_num());
    return;
  }
  // The calling thread may remember a team of its parent's. A new thread gets a team of its own.
  std::thread leader([&] {
#pragma omp parallel num_threads(count - 1)
    work(1 + omp_get_thread_num());
  });
  work(0);
  leader.join();
}

}  // namespace fdsc::detail
