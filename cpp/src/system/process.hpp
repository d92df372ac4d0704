// What the system allows this process.
#pragma once

#include <limits>

namespace fdsc::system {

constexpr int no_quota = std::numeric_limits<int>::max();

/// The cores that it may run on.
int allowed_cores();

/// The cores that its container or job pays for.
int quota_cores();

/// Whether it was forked after this library was loaded.
bool forked_since_loading();

/// Whether it was forked at any time, and has not started another program since.
bool forked_without_exec();

}  // namespace fdsc::system
