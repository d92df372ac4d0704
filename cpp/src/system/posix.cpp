// Linux, macOS and their kin. Where Linux's /proc and /sys are missing, they read as empty.
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <sstream>
#include <thread>

#include "system/files.hpp"
#include "system/process.hpp"

namespace fdsc::system {
namespace {

int fork_count = 0;
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { ++fork_count; });

/// The cores that one control group's quota pays for (cgroup 2, then 1).
int quota_of(const std::string& group) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream("/sys/fs/cgroup" + group + "/cpu.max") >> quota >> period)) {
    std::ifstream("/sys/fs/cgroup/cpu" + group + "/cpu.cfs_quota_us") >> quota;
    std::ifstream("/sys/fs/cgroup/cpu" + group + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return no_quota;
  return static_cast<int>(std::min<double>(std::ceil(quota / period), no_quota));
}

}  // namespace

std::FILE* open_to_read(const std::string& path) { return std::fopen(path.c_str(), "rbe"); }

std::FILE* create_new(const std::string& path) { return std::fopen(path.c_str(), "wbxe"); }

bool sync(std::FILE* file) { return fsync(fileno(file)) == 0; }

bool rename_over(const std::string& from, const std::string& to) {
  return std::rename(from.c_str(), to.c_str()) == 0;
}

void remove_file(const std::string& path) { unlink(path.c_str()); }

int allowed_cores() {
#ifdef __linux__
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
  return std::max<int>(1, std::thread::hardware_concurrency());
}

// A container's quota is at the root. A service's or a batch job's is on the way down to its group.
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

int forks() { return fork_count; }

bool forked_without_exec() {
  constexpr unsigned long flag = 0x40;  // Linux's PF_FORKNOEXEC
  constexpr int flags_field = 7;        // counted from the end of the name
  std::string line;
  std::getline(std::ifstream("/proc/self/stat"), line);
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  std::string skipped;
  for (int field = 1; field < flags_field; ++field) fields >> skipped;
  unsigned long flags = 0;
  fields >> flags;
  return (flags & flag) != 0;
}

void stay_loaded() {
  Dl_info module{};
  if (dladdr(&fork_count, &module) == 0) return;
  // It fails only within a program's own file, which stays anyway.
  dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

}  // namespace fdsc::system
