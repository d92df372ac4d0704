// slice -> bands -> patches -> codes -> patches -> slice, tile by tile.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "coding/coder.hpp"

namespace fdsc::detail {

/// One slice to denoise.
struct Job {
  /// Receives what to add to `count` pixels from (y, x) on, in the slice's working units.
  using Sink = std::function<void(Index y, Index x, Index count, const float* change)>;

  const Slice* slice;
  NoiseLevel noise;
  Sink sink;
  bool keeps_grain = true;
};

/// The coders for one noise spectrum, and how far their estimates are followed.
struct Pipeline {
  std::shared_ptr<const Coder> coder;
  PatchLayout layout;
  /// Codes the slice at half size, to clean the low band too. Often there is none.
  std::shared_ptr<const Coder> coarse_coder;
  PatchLayout coarse_layout;
  /// Turns a survey's level, or a white noise's variance, into the level that the coders take.
  float survey_factor = 1;
  float variance_factor = 1;
  float eta = 0;
  /// The shares of the coders' changes that are made.
  float amount = 1;
  float coarse_amount = 0;
  /// The share of the removed noise that is put back.
  float grain = 0;

  /// The slices have one shape. There is a workspace for each of the team's workers.
  void run(const std::vector<Job>& jobs, std::vector<Workspace>& workspaces, Team& team,
           double share) const;
};

/// A slice of floats that the pipeline makes for itself.
class Plane {
 public:
  explicit Plane(Shape shape) : shape_(shape), values_(new float[shape.rows * shape.columns]) {}

  float* operator[](Index y) const { return values_.get() + y * shape_.columns; }
  ConstView view() const { return {values_.get(), shape_}; }
  Job::Sink sink() const {
    return [values = values_.get(), stride = shape_.columns](Index y, Index x, Index count,
                                                             const float* change) {
      std::copy_n(change, count, values + y * stride + x);
    };
  }

 private:
  Shape shape_;
  std::unique_ptr<float[]> values_;  // not cleared: each value is written before it is read
};

}  // namespace fdsc::detail
