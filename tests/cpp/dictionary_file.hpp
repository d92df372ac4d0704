// Writes dictionary files from the format's description, without the library's help.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <random>
#include <vector>

using Bytes = std::vector<std::uint8_t>;

template <class T>
void append(Bytes& bytes, T value) {
  bytes.resize(bytes.size() + sizeof value);
  std::memcpy(&bytes[bytes.size() - sizeof value], &value, sizeof value);
}

/// Appends the CRC-32. Tracing it would only slow the fuzzer down.
#ifdef __clang__
__attribute__((no_sanitize("coverage", "address", "undefined")))
#endif
inline Bytes sealed(Bytes bytes) {
  std::uint32_t crc = ~0U;
  for (const std::uint8_t byte : bytes) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) * 0xEDB88320U);
  }
  append(bytes, ~crc);
  return bytes;
}

template <class T>
void append_unit_rows(Bytes& bytes, int rows, int length, double unit, std::mt19937& random) {
  for (int row = 0; row < rows; ++row) {
    const int used = 1 + random() % length;
    for (int i = 0; i < length; ++i) {
      const double sign = random() % 2 == 0 ? 1 : -1;
      append(bytes, static_cast<T>(i < used ? sign * unit / std::sqrt(used) : 0));
    }
  }
}

/// A valid file, less its checksum, with sizes and atoms that no build would give.
inline Bytes unusual_dictionary(unsigned seed) {
  std::mt19937 random(seed);
  // Usually small, so that it is quick to prepare.
  const auto between = [&](int lowest, int highest) -> std::int32_t {
    return lowest + random() % (random() % 4 == 0 ? highest - lowest + 1 : 2);
  };
  const auto share = [&] { return std::pow(0.1F, between(0, 11)); };
  Bytes bytes{'F', 'D', 'S', 'C', 'D', 'I', 'C', 'T'};
  const int patch_size = between(3, 16);
  const int atoms = between(1, 70);
  for (const int number : {1, patch_size, atoms}) append(bytes, number);
  for (int band = 0; band < 2; ++band) {
    append_unit_rows<float>(bytes, atoms, patch_size * patch_size, 1, random);
  }
  for (int preset = 0; preset < 3; ++preset) {
    const int side = between(8, 16);
    const int groups = between(1, 17);
    const int rank = between(16, 64);
    for (const int number : {side, groups, rank}) append(bytes, number);
    for (int i = 0; i < groups + groups * rank; ++i) append<float>(bytes, share());
    append_unit_rows<std::int16_t>(bytes, groups * rank, side * side, 32767, random);
  }
  return bytes;
}
