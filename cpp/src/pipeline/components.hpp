// The principal components of one slice across several volumes, such as times or energies.
#pragma once

#include <optional>

#include "image/slice.hpp"
#include "support/team.hpp"

namespace fdsc::detail {

/// They are found on cells of 4x4 pixels, whose means show faint structure far better than pixels.
class Components {
 public:
  /// The same slice of each volume. Nothing, if they are too small, have no noise, or have
  /// moved so far that the components would be harder to denoise than they are.
  static std::optional<Components> of(const std::vector<Slice>& slices, Team& team);

  /// How many hold more than noise. The noise of all is equal and uncorrelated.
  Index leading() const { return leading_; }
  /// Writes some components, from `first` on, of slices in the units of those that it was made of.
  /// Padding in any volume is NaN in all. A `zoom` of 2 halves their size.
  void project(const std::vector<Slice>& slices, Index first, Index zoom,
               const std::vector<float*>& planes, Team& team) const;
  /// A volume is its mean, plus each component times this.
  float weight(Index volume, Index component) const { return synthesis_[volume][component]; }
  float mean(Index volume) const { return centre_[volume]; }

 private:
  static constexpr Index cell = 4;

  void measure_cells(const std::vector<Slice>& slices, Team& team);
  std::optional<Matrix> noise_covariance() const;
  void diagonalise(const Matrix& noise);
  /// About how many cells lie on an edge, over all the images that a matrix makes of the volumes.
  double edges(const Matrix& analysis) const;

  Shape cells_;
  // A row for each cell, and a column for each volume.
  Matrix means_;
  Matrix ripples_;  // the middle of a cell less its mean, which is mostly noise
  std::vector<float> centre_;
  Matrix analysis_;
  Matrix synthesis_;
  Index leading_ = 0;
};

}  // namespace fdsc::detail
