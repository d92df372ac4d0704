#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <thread>
#include <vector>

#include "fdsc/execution.hpp"
#include "fdsc/view.hpp"

namespace fdsc::detail {

/// The threads of one call, with its progress and cancellation.
class Team {
 public:
  using Task = std::function<void(Index task, int worker)>;
  /// What workers do when no task is left.
  enum class Spare { leave, help_with_parts };

  explicit Team(const Execution& execution);

  int size() const { return size_; }

  /// Runs each task once, on workers numbered below size(), and rethrows the first exception.
  /// Progress moves on by `share` of the whole call.
  void run(Index tasks, const Task& task, double share = 0, Spare spare = Spare::leave);

  /// Within a task of `worker`, runs each part once, there or on a spare worker.
  void run_parts(Index parts, const Task& part, int worker);

  /// Lets a long task end early: false once the run has failed or been cancelled.
  bool keep_going(int worker);

  /// Reports the end of the call.
  void finish();

 private:
  struct alignas(64) Offer {
    const Task* part = nullptr;
    std::atomic<Index> untaken{0};
    std::atomic<Index> unfinished{0};
  };

  void take_parts(Offer& offer, int worker);
  void note_failure();
  void report();

  std::function<bool(double)> progress_;
  int size_;
  std::thread::id caller_ = std::this_thread::get_id();
  std::vector<Offer> offers_;  // by each worker
  bool awake_ = false;
  double done_ = 0;
  double share_per_task_ = 0;
  double reported_ = -1;
  std::chrono::steady_clock::time_point reported_at_;
  std::atomic<Index> finished_{0};
  std::atomic<bool> stopped_{false};
  std::exception_ptr failure_;
};

}  // namespace fdsc::detail
