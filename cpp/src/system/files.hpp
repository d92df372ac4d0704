// Files, by names that are UTF-8 on Windows. A call that fails leaves its cause in errno.
#pragma once

#include <cstdio>
#include <string>

namespace fdsc::system {

/// Child processes inherit neither of these files. Null is failure.
std::FILE* open_to_read(const std::string& path);
std::FILE* create_new(const std::string& path);

/// Returns once what was flushed to `file` is on the disk.
bool sync(std::FILE* file);

/// Gives a closed file the name `to`, in one step, whether or not that is taken.
bool rename_over(const std::string& from, const std::string& to);

void remove_file(const std::string& path);

}  // namespace fdsc::system
