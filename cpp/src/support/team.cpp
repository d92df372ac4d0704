#include "support/team.hpp"

#include <pthread.h>

#ifdef _OPENMP
#include <omp.h>
#endif

#include <algorithm>
#include <cmath>
#include <exception>
#include <fstream>
#include <sstream>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "support/checks.hpp"

namespace fdsc {
namespace {

constexpr int max_threads = 1024;

#ifdef _OPENMP
// libgomp's threads do not survive a fork, and it would wait for them for ever.
bool forked = false;
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { forked = true; });

/// Whether the process was forked before this library was loaded, and so before the handler.
bool inherits_threads() {
  constexpr unsigned long forked_without_exec = 0x40;  // Linux's PF_FORKNOEXEC
  constexpr int flags_field = 7;                       // counted from the end of the name
  std::string line;
  std::getline(std::ifstream("/proc/self/stat"), line);
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  std::string skipped;
  for (int field = 1; field < flags_field; ++field) fields >> skipped;
  unsigned long flags = 0;
  fields >> flags;
  return (flags & forked_without_exec) != 0;
}

/// Runs `work` for each worker at once. Worker 0 is the calling thread.
template <class Work>
void in_parallel(int workers, const Work& work) {
  static const bool inherited = inherits_threads();
  if (!inherited) {
#pragma omp parallel num_threads(workers)
    work(omp_get_thread_num());
    return;
  }
  // The calling thread may remember a team of its parent's. A new thread gets a team of its own.
  std::thread leader([&] {
#pragma omp parallel num_threads(workers - 1)
    work(1 + omp_get_thread_num());
  });
  work(0);
  leader.join();
}

/// The cores that one control group's quota pays for (cgroup 2, then 1).
int quota_of(const std::string& group) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream("/sys/fs/cgroup" + group + "/cpu.max") >> quota >> period)) {
    std::ifstream("/sys/fs/cgroup/cpu" + group + "/cpu.cfs_quota_us") >> quota;
    std::ifstream("/sys/fs/cgroup/cpu" + group + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return max_threads;
  return static_cast<int>(std::min<double>(std::ceil(quota / period), max_threads));
}

/// A container's quota is at the root. A service's or a batch job's is on the way down to its
/// group.
int quota_cores() {
  int cores = quota_of("");
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {  // "id:controllers:/path"
    const auto has = [&](const char* part) { return line.find(part) != std::string::npos; };
    if (!has("::/") && !has("cpu:/") && !has(":cpu,")) continue;
    for (line.erase(0, line.find('/')); !line.empty(); line.erase(line.rfind('/'))) {
      cores = std::min(cores, quota_of(line));
    }
  }
  return cores;
}

int usable_threads(int asked) {
  static const int quota = quota_cores();
  if (forked || omp_get_active_level() >= omp_get_max_active_levels()) return 1;
  return asked > 0 ? asked : std::min(omp_get_max_threads(), quota);
}
#else
template <class Work>
void in_parallel(int /*workers*/, const Work& work) {
  work(0);
}

int usable_threads(int /*asked*/) { return 1; }
#endif

}  // namespace

int default_threads() { return usable_threads(0); }

const char* version() { return FDSC_VERSION; }

namespace detail {

Team::Team(const Execution& execution)
    : progress_(execution.progress), size_(usable_threads(execution.threads)) {
  require_between("threads", execution.threads, 0, max_threads);
}

void Team::run(Index tasks, const Task& task, double share) {
  if (tasks == 0) return;
  share_per_task_ = share / tasks;
  report();
  // Each worker starts on a stretch of its own, and then helps the others. So workers seldom meet
  // on a page, and the next run over the same data finds it in the same core's cache.
  struct alignas(64) Stretch {
    std::atomic<Index> taken{0};
  };
  const Index count = std::min<Index>(size_, tasks);
  std::vector<Stretch> stretches(count);
  std::exception_ptr failure;
  const auto work = [&](int worker) {
    try {
      for (Index turn = 0; turn < count; ++turn) {
        const Index stretch = (worker + turn) % count;
        const auto next = [&] { return stretch * tasks / count + stretches[stretch].taken++; };
        for (Index i = next(); i < (stretch + 1) * tasks / count && keep_going(worker);
             i = next()) {
          task(i, worker);
          ++finished_;
        }
      }
      // The calling thread keeps listening while the others finish.
      while (progress_ && worker == 0 && finished_ < tasks && keep_going(worker)) {
        std::this_thread::yield();
      }
    } catch (...) {
      if (!stopped_.exchange(true)) failure = std::current_exception();
    }
  };
  // Even a single first task wakes the threads, so that they are ready for the next run.
  if (size_ == 1 || (std::exchange(awake_, true) && tasks == 1)) {
    work(0);
  } else {
    in_parallel(size_, work);
  }
  if (failure) std::rethrow_exception(failure);
  done_ += share;
  finished_ = 0;
}

bool Team::keep_going(int worker) {
  if (worker == 0 && !stopped_) report();
  return !stopped_;
}

void Team::finish() {
  if (progress_ && reported_ < 1 && !progress_(1)) throw Cancelled();
}

void Team::report() {
  constexpr std::chrono::milliseconds longest_silence{50};
  constexpr double visible_step = 0.01;
  if (!progress_) return;
  const double done = std::clamp(done_ + share_per_task_ * finished_, reported_, 1.0);
  const auto now = std::chrono::steady_clock::now();
  if (done < reported_ + visible_step && now < reported_at_ + longest_silence) return;
  reported_ = done;
  reported_at_ = now;
  if (!progress_(done)) throw Cancelled();
}

}  // namespace detail
}  // namespace fdsc
