// What the system allows this process.
#pragma once

#include <limits>

namespace fdsc::system {

constexpr int no_quota = std::numeric_limits<int>::max();

/// The cores that it may run on.
int allowed_cores();

/// The cores that its container or job pays for.
int quota_cores();

/// How many forks lie between it and the process that loaded this library.
int forks();

/// Whether it was forked at any time, and has not started another program since.
bool forked_without_exec();

/// Keeps the shared library or plug-in that holds this code from being unloaded under its threads.
void stay_loaded();

}  // namespace fdsc::system
