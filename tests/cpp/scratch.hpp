#pragma once

#include <filesystem>
#include <random>
#include <string>

/// A folder that lasts as long as a test.
class Scratch {
 public:
  Scratch() { std::filesystem::create_directory(folder_); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  std::string operator/(const char* name) const {
    return (folder_ / std::filesystem::u8path(name)).u8string();
  }
  auto file_count() const {
    return std::distance(std::filesystem::directory_iterator(folder_), {});
  }

 private:
  std::filesystem::path folder_ =
      std::filesystem::temp_directory_path() / ("fdsc " + std::to_string(std::random_device()()));
};
