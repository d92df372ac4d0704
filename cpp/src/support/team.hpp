#pragma once

#include <atomic>
#include <chrono>
#include <functional>

#include "fdsc/execution.hpp"
#include "fdsc/view.hpp"
#include "support/workers.hpp"

namespace fdsc::detail {

/// The threads of one call, with its progress and cancellation.
class Team {
 public:
  using Task = std::function<void(Index task, int worker)>;

  explicit Team(const Execution& execution);

  int size() const { return size_; }

  /// Runs each task once, on workers numbered below size(), and rethrows the first exception.
  /// Progress moves on by `share` of the whole call.
  void run(Index tasks, const Task& task, double share = 0);

  /// Lets a long task end early: false once the run has failed or been cancelled.
  bool keep_going(int worker);

  /// Reports the end of the call.
  void finish();

 private:
  void report();

  std::function<bool(double)> progress_;
  int size_;
  bool awake_ = false;
  double done_ = 0;
  double share_per_task_ = 0;
  double reported_ = -1;
  std::chrono::steady_clock::time_point reported_at_;
  std::atomic<Index> finished_{0};
  std::atomic<bool> stopped_{false};
  Workers workers_;
};

}  // namespace fdsc::detail
