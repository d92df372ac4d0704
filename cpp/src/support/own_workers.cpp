// A pool of threads that last as long as the process. A run hires idle ones and starts any that it
// lacks, so callers never wait for one another. No lock is shared, so a fork can strand none.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "support/workers.hpp"
#include "system/process.hpp"

namespace fdsc::detail {
namespace {

/// Waking a thread takes longer than many runs do. This much bridges the gaps within a call, and
/// between calls in a row.
constexpr std::chrono::milliseconds spin_before_sleep{1};

/// It is never destroyed, as other threads may still be denoising at exit.
class alignas(64) Worker {
 public:
  struct Dismiss {
    void operator()(Worker* worker) const { worker->dismiss(); }
  };
  using Crew = std::vector<std::unique_ptr<Worker, Dismiss>>;

  static Crew hire(std::size_t count) {
    static std::atomic<Worker*> newest{nullptr};
    Crew crew;
    crew.reserve(count);
    // The threads from before a fork are gone.
    for (Worker* worker = newest;
         crew.size() < count && worker != nullptr && worker->forks_ == system::forks();
         worker = worker->older_) {
      if (worker->change(State::idle, State::hired)) crew.emplace_back(worker);
    }
    while (crew.size() < count) {
      Worker* worker = crew.emplace_back(new Worker).get();
      while (!newest.compare_exchange_weak(worker->older_, worker)) continue;
    }
    return crew;
  }

  void post(const Work& work, int number) {
    work_ = &work;
    number_ = number;
    announce(State::posted);
  }

 private:
  enum class State { idle, hired, posted, busy };

  /// Work that has not been begun is taken back.
  void dismiss() {
    if (change(State::posted, State::idle)) return;
    await(State::hired);
    state_ = State::idle;
  }

  void serve() {
    for (;;) {
      await(State::posted);
      if (!change(State::posted, State::busy)) continue;
      (*work_)(number_);
      announce(State::hired);
    }
  }

  bool change(State from, State to) { return state_.compare_exchange_strong(from, to); }

  void announce(State state) {
    std::unique_lock lock(mutex_);
    state_ = state;
    lock.unlock();
    announced_.notify_all();
  }

  /// A thread that wakes too late for one run spins again, and so is ready for the next.
  void await(State state) {
    using Clock = std::chrono::steady_clock;
    for (auto since = Clock::now(); state_ != state; std::this_thread::yield()) {
      if (Clock::now() < since + spin_before_sleep) continue;
      std::unique_lock lock(mutex_);
      if (state_ != state) announced_.wait(lock);  // NOLINT: the loop is around it
      since = Clock::now();
    }
  }

  std::atomic<State> state_{State::hired};
  const Work* work_ = nullptr;
  int number_ = 0;
  int forks_ = system::forks();
  Worker* older_ = nullptr;
  std::mutex mutex_;
  std::condition_variable announced_;
  std::thread thread_{&Worker::serve, this};
};

}  // namespace

int usable_threads(int asked) {
  if (asked > 0) return asked;
  static const int quota = std::min(system::quota_cores(), max_threads);
  // Schedulers and process pools set it to hold every library in a worker to its share.
  const char* setting = std::getenv("OMP_NUM_THREADS");
  const long share = setting == nullptr ? 0 : std::strtol(setting, nullptr, 10);
  return static_cast<int>(std::clamp<long>(share > 0 ? share : system::allowed_cores(), 1, quota));
}

void run_on_workers(int count, const Work& work) {
  const Worker::Crew crew = Worker::hire(count - 1);
  for (int number = 1; number < count; ++number) crew[number - 1]->post(work, number);
  work(0);
}

}  // namespace fdsc::detail
