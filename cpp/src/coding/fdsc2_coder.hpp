#pragma once

#include "coding/coder.hpp"
#include "dictionary/data.hpp"

namespace fdsc::detail {

/// The published coder: pursuit of each mid patch, whose code also rebuilds the high band.
class Fdsc2Coder final : public Coder {
 public:
  /// The level that code() is given is the paper's gamma * sigma^2.
  explicit Fdsc2Coder(const DictionaryData& dictionary);

  void code(const NoiseLevel& noise, Workspace& workspace, Team& team, int worker) const override;

 private:
  Index side_;
  Pursuit<float> pursuit_;
  Matrix details_;  // mid + high of each atom
};

}  // namespace fdsc::detail
