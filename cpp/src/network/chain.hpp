#pragma once

#include <functional>

#include "network/sheets.hpp"

namespace fdsc::detail {

/// A convolution of the layer before it, as training/layers.py defines it.
struct Layer {
  Index inputs;
  Index outputs;
  Index kernel;
  Index resize;  // -1 halves the image, and 1 doubles it, with outputs for each of four cells
  bool rectified;
  Index skip;  // adds the output of the layer so many before this one
  Buffer<std::int8_t> weights;
  Buffer<std::int32_t> biases;
  Buffer<float> scales;
};

/// One thread's memory for running chains.
struct ChainMemory {
  Sheets input;
  std::vector<Sheets> outputs;
  Buffer<float> reals;
};

/// Layers in a row, over an image of cells with zeros around it. Only what the wanted cells depend
/// on is computed, and they come out the same whatever else is wanted.
class Chain {
 public:
  /// Receives a row of the wanted cells: for each sheet of outputs, 16 values a cell.
  using Sink = std::function<void(Index y, Index sheet, const float* values)>;

  explicit Chain(std::vector<Layer> layers);

  /// The image's sides must be multiples of this.
  Index granule() const { return granule_; }

  /// Lays out the input for the wanted outputs. Returns the part of it that the caller must fill.
  Region begin(Shape image, const Region& wanted, ChainMemory& memory) const;
  void run(Shape image, const Region& wanted, ChainMemory& memory, const Sink& sink) const;

 private:
  /// For the input and then each layer's output.
  struct Extent {
    Shape image;
    Region computed;
    Region stored;
  };

  std::vector<Extent> extents(Shape image, const Region& wanted) const;

  std::vector<Layer> layers_;
  std::vector<Index> slots_;  // where each layer's output lies; a slot is reused, for the cache
  Index granule_ = 1;
};

}  // namespace fdsc::detail
