// These threads end with their call, so neither a fork nor the unloading of a DLL can strand one.
#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <vector>

#include "support/workers.hpp"
#include "system/process.hpp"

namespace fdsc::detail {

int usable_threads(int asked) {
  if (asked > 0) return asked;
  static const int quota = std::min(system::quota_cores(), max_threads);
  // Schedulers and process pools set it to hold every library in a worker to its share.
  const char* setting = std::getenv("OMP_NUM_THREADS");
  const long share = setting == nullptr ? 0 : std::strtol(setting, nullptr, 10);
  return static_cast<int>(std::clamp<long>(share > 0 ? share : system::allowed_cores(), 1, quota));
}

class Workers::Pool {
 public:
  ~Pool() {
    {
      const std::lock_guard lock(mutex_);
      closing_ = true;
    }
    posted_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  void run(int count, const Work& work) {
    for (int worker = static_cast<int>(threads_.size()) + 1; worker < count; ++worker) {
      threads_.emplace_back([this, worker] { serve(worker); });
    }
    std::unique_lock lock(mutex_);
    work_ = &work;
    ++round_;
    lock.unlock();
    posted_.notify_all();
    work(0);
    lock.lock();
    work_ = nullptr;  // a thread that has not woken yet is not waited for
    idle_.wait(lock, [this] { return busy_ == 0; });
  }

 private:
  void serve(int worker) {
    std::unique_lock lock(mutex_);
    for (std::uint64_t served = 0;;) {
      posted_.wait(lock, [&] { return closing_ || (work_ != nullptr && round_ != served); });
      if (closing_) return;
      served = round_;
      const Work& work = *work_;
      ++busy_;
      lock.unlock();
      work(worker);
      lock.lock();
      if (--busy_ == 0) idle_.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable posted_;
  std::condition_variable idle_;
  const Work* work_ = nullptr;
  std::uint64_t round_ = 0;
  int busy_ = 0;
  bool closing_ = false;
  std::vector<std::thread> threads_;
};

Workers::Workers() = default;
Workers::~Workers() = default;

void Workers::run(int count, const Work& work) {
  if (!pool_) pool_ = std::make_unique<Pool>();
  pool_->run(count, work);
}

}  // namespace fdsc::detail
