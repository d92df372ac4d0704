// A test harness that needs nothing installed, on any target.
#pragma once

#include <map>
#include <stdexcept>
#include <string>

inline std::map<std::string, void (*)()>& tests() {
  static std::map<std::string, void (*)()> all;
  return all;
}

/// A test's full name begins with that of its file, so that one word can choose a whole file.
inline bool list_test(const std::string& path, const char* name, void (*test)()) {
  return tests().emplace(path.substr(path.find_last_of("/\\") + 1) + ": " + name, test).second;
}

inline void check(bool passed, const char* file, int line, const char* claim) {
  if (!passed) throw std::logic_error(file + (":" + std::to_string(line)) + ": " + claim);
}

/// Whether `work` throws an Error whose message holds `words`.
template <class Error, class Work>
bool throws(const char* words, Work work) {
  try {
    work();
  } catch (const Error& error) {
    return std::string(error.what()).find(words) != std::string::npos;
  }
  return false;
}

#define TEST(name)                                                       \
  static void name();                                                    \
  static const bool name##_is_listed = list_test(__FILE__, #name, name); \
  static void name()

#define CHECK(...) check((__VA_ARGS__), __FILE__, __LINE__, #__VA_ARGS__)
#define CHECK_THROWS(Error, words, ...) CHECK(throws<Error>(words, [&] { __VA_ARGS__; }))
