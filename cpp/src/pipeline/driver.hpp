// slices -> padding and units -> noise level -> tiles -> coder -> strength and grain -> slices
#pragma once

#include "pipeline/finish.hpp"

namespace fdsc::detail {

/// Runs any coder over any part of a series. It is immutable, but for what it prepares once.
class Driver {
 public:
  /// The options have been checked.
  Driver(std::unique_ptr<const Coder> coder, Options options);

  const Options& options() const { return options_; }
  /// The neighbours that are used on each side, at this spacing.
  Index reach(double slice_spacing, double pixel_spacing) const;
  /// Whether a result depends on the spectrum of the whole series.
  bool measures_spectrum() const;

  /// Denoises as many slices as `output` holds, from slice `first` on. `share` is their part of
  /// the call's progress.
  void run(const Image& image, Index first, const View& output, Team& team, double share) const;

 private:
  struct Prepared {
    Coder::Coding coding;
    /// Of the spectrum, where there is one.
    std::optional<Texture> texture;
  };
  class Batch;

  std::shared_ptr<const Prepared> prepare(const Image& image, Team& team) const;

  std::unique_ptr<const Coder> coder_;
  Options options_;
  Coder::Traits traits_;
  Finish finish_;
  mutable std::shared_ptr<const Prepared> prepared_;  // by the first call, if no image matters
};

}  // namespace fdsc::detail
