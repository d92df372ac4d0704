#pragma once

#include <string>

#include "network/chain.hpp"

namespace fdsc::detail {

/// The trained networks, from the file that training/export.py writes and describes.
struct Networks {
  std::string digest;
  Chain level_body;
  Chain level_head;
  /// For each preset, removers of one shape, whose results are averaged.
  std::vector<std::vector<Chain>> removers;

  static const Networks& builtin();
};

}  // namespace fdsc::detail
