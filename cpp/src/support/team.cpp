#include "support/team.hpp"

#include <algorithm>
#include <utility>

#include "support/checks.hpp"
#include "support/workers.hpp"
#include "system/process.hpp"

namespace fdsc {

int default_threads() { return detail::usable_threads(0); }

const char* version() { return FDSC_VERSION; }

namespace detail {

Team::Team(const Execution& execution)
    : progress_(execution.progress), size_(usable_threads(execution.threads)) {
  require_between("threads", execution.threads, 0, max_threads);
  offers_ = std::vector<Offer>(size_);
}

void Team::run(Index tasks, const Task& task, double share, Spare spare) {
  if (tasks == 0) return;
  share_per_task_ = share / tasks;
  if (progress_) report();
  // Each worker starts on a stretch of its own, and then helps the others. So workers seldom meet
  // on a page, and the next run over the same data finds it in the same core's cache.
  struct alignas(64) Stretch {
    std::atomic<Index> taken{0};
  };
  const Index count = std::min<Index>(size_, tasks);
  std::vector<Stretch> stretches(count);
  const bool helps = spare == Spare::help_with_parts;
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
      // The calling thread also stays to listen for a cancellation.
      while ((helps || (progress_ && worker == 0)) && finished_ < tasks && keep_going(worker)) {
        for (int turn = 1; helps && turn < size_; ++turn) {
          take_parts(offers_[(worker + turn) % size_], worker);
        }
        std::this_thread::yield();
      }
    } catch (...) {
      note_failure();
    }
  };
  // Even a single first task wakes the threads, so that they are ready for the next run.
  if (size_ == 1 || (std::exchange(awake_, true) && tasks == 1 && !helps)) {
    work(0);
  } else {
    static std::atomic<bool> has_threads{false};
    if (!has_threads.exchange(true)) system::stay_loaded();
    run_on_workers(size_, std::cref(work));
  }
  if (failure_) std::rethrow_exception(failure_);
  done_ += share;
  finished_ = 0;
}

void Team::run_parts(Index parts, const Task& part, int worker) {
  Offer& offer = offers_[worker];
  offer.part = &part;
  offer.unfinished = parts;
  offer.untaken = parts;
  take_parts(offer, worker);
  while (offer.unfinished > 0) std::this_thread::yield();
  if (stopped_) throw Cancelled();  // ends the task; run() throws the first failure
}

void Team::take_parts(Offer& offer, int worker) {
  for (Index left = offer.untaken; left > 0;) {
    if (!offer.untaken.compare_exchange_weak(left, left - 1)) continue;
    try {
      if (keep_going(worker)) (*offer.part)(left - 1, worker);
    } catch (...) {
      note_failure();
    }
    --offer.unfinished;
  }
}

void Team::note_failure() {
  if (!stopped_.exchange(true)) failure_ = std::current_exception();
}

bool Team::keep_going(int worker) {
  // A part of worker 0's task may ask from another thread.
  if (progress_ && worker == 0 && !stopped_ && std::this_thread::get_id() == caller_) report();
  return !stopped_;
}

void Team::finish() {
  if (progress_ && reported_ < 1 && !progress_(1)) throw Cancelled();
}

void Team::report() {
  constexpr std::chrono::milliseconds longest_silence{50};
  constexpr double visible_step = 0.01;
  const double done = std::clamp(done_ + share_per_task_ * finished_, reported_, 1.0);
  const auto now = std::chrono::steady_clock::now();
  if (done < reported_ + visible_step && now < reported_at_ + longest_silence) return;
  reported_ = done;
  reported_at_ = now;
  if (!progress_(done)) throw Cancelled();
}

}  // namespace detail
}  // namespace fdsc
