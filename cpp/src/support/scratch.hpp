#pragma once

#include <mutex>
#include <thread>
#include <vector>

#include "support/team.hpp"

namespace fdsc::detail {

/// A `Memory` for each worker of a team. Fresh memory costs a small slice more than its denoising
/// does, so calls hand theirs on. Nothing waits for it: a call that finds the shelf taken makes its
/// own, so a fork cannot leave others blocked.
template <class Memory>
class Scratch {
 public:
  explicit Scratch(const Team& team) : taken_(team.size()) {
    Shelf& idle = shelf();
    const std::unique_lock lock(idle.mutex, std::try_to_lock);
    for (auto own = taken_.rbegin(); lock && own != taken_.rend() && idle.count > 0; ++own) {
      *own = std::move(idle.places[--idle.count]);
    }
  }

  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  ~Scratch() {
    Shelf& idle = shelf();
    const std::unique_lock lock(idle.mutex, std::try_to_lock);
    for (Memory& own : taken_) {
      if (lock && idle.count < idle.places.size()) idle.places[idle.count++] = std::move(own);
    }
  }

  Memory& operator[](int worker) { return taken_[worker]; }

 private:
  struct Shelf {
    std::mutex mutex;
    std::vector<Memory> places = std::vector<Memory>(std::thread::hardware_concurrency());
    std::size_t count = 0;
  };

  /// Never destroyed, as other threads may still be denoising at exit.
  static Shelf& shelf() {
    static auto* const of_process = new Shelf;
    return *of_process;
  }

  std::vector<Memory> taken_;
};

}  // namespace fdsc::detail
