#pragma once

#include <mutex>
#include <thread>
#include <vector>

#include "coding/coder.hpp"

namespace fdsc::detail {

/// Fresh memory costs a small slice more than its denoising does, so calls hand theirs on. Nothing
/// waits for it: a call that finds it taken makes its own, so a fork cannot leave others blocked.
class IdleWorkspaces {
 public:
  /// Never destroyed, as other threads may still be denoising at exit.
  static IdleWorkspaces& of_process() {
    static auto* const idle = new IdleWorkspaces;
    return *idle;
  }

  std::vector<Workspace> take(Index count) {
    std::vector<Workspace> taken(count);
    const std::unique_lock lock(mutex_, std::try_to_lock);
    for (; lock && count > 0 && !idle_.empty(); idle_.pop_back()) {
      taken[--count] = std::move(idle_.back());
    }
    return taken;
  }

  void give_back(std::vector<Workspace> used) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    for (; lock && !used.empty() && idle_.size() < most_; used.pop_back()) {
      idle_.push_back(std::move(used.back()));
    }
  }

 private:
  const std::size_t most_ = std::thread::hardware_concurrency();
  std::mutex mutex_;
  std::vector<Workspace> idle_;
};

}  // namespace fdsc::detail
