#include "support/team.hpp"

#include <algorithm>
#include <exception>
#include <thread>
#include <utility>
#include <vector>

#include "support/checks.hpp"

namespace fdsc {

int default_threads() { return detail::usable_threads(0); }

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
    workers_.run(size_, std::cref(work));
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
