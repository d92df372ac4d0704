// What the driver asks of every method.
#pragma once

#include <functional>
#include <memory>

#include "coding/pursuit.hpp"
#include "dictionary/data.hpp"
#include "fdsc/denoiser.hpp"
#include "fdsc/errors.hpp"
#include "image/composition.hpp"
#include "noise/remover.hpp"

namespace fdsc::detail {

/// One thread's memory, which lasts from tile to tile.
struct Workspace {
  Remover remover;
  Bands bands;
  Composition composition;
  Pursuit<float>::Workspace pursuit;
  Buffer<float> sigmas;
  Buffer<float> patches;
  Buffer<float> coordinates;
  Buffer<float> coefficients;
  Buffer<float> estimates;
};

/// The noise in one row of a tile.
struct NoiseRow {
  /// All that lies above the low band.
  const float* detail;
  /// The part of that in the mid band, if the coder would keep more of it than of the rest.
  const float* mid = nullptr;
  /// Null where the low band is not cleaned.
  const float* low = nullptr;
};

/// One part of one slice to code. All values are in the slice's working units.
struct Tile {
  using Sink = std::function<void(Index y, const NoiseRow& noise)>;
  using Part = std::function<void(Index part, Workspace& workspace)>;

  Region region;
  const Stack& stack;
  const NoiseLevel& noise;
  bool cleans_low_band;
  Sink sink;
  Workspace& workspace;
  /// False once the call has failed or been cancelled.
  std::function<bool()> keep_going;
  /// Runs parts in any order. With Traits::shares_its_tiles, threads that have no tile left take
  /// some, each with its own workspace.
  std::function<void(Index parts, const Part& part)> run_parts;
};

class Coder {
 public:
  struct Traits {
    /// The slices that it can use on each side.
    Index reach = 0;
    /// If its pixels do not depend on the tiles, the side of the largest that it wants.
    Index free_tile_side = 0;
    /// Whether it prepares for the spectrum of the whole series.
    bool needs_spectrum = true;
    /// The share of the removed noise that is put back, lest tissue look like wax. A coder without
    /// one is followed as it is, and never asked to clean the low band.
    float grain = 0;
    /// Whether it rounds so coarsely that it wants Slice::in_exact_units().
    bool rounds_its_input = false;
    /// Whether it calls Tile::run_parts, so that threads without a tile should stay to help.
    bool shares_its_tiles = false;
  };

  struct Setting {
    /// Set if the coder needs it.
    const Spectrum* spectrum;
    /// What the noise's variance is multiplied by.
    double overstatement;
    /// False if no tile will ask for that.
    bool cleans_low_band;
  };

  /// Any number of threads may call it, while the coder lives.
  using Coding = std::function<void(const Tile& tile)>;

  virtual ~Coder() = default;
  virtual Traits traits() const = 0;
  virtual Coding prepare(const Setting& setting, Team& team) const = 0;
};

using SharedDictionary = std::shared_ptr<const DictionaryData>;

std::unique_ptr<Coder> fdsc2_coder(const SharedDictionary& dictionary, const Options& options);
std::unique_ptr<Coder> grouped_coder(const SharedDictionary& dictionary, const Options& options);
std::unique_ptr<Coder> learned_coder(const Options& options);

/// The one list of methods. `dictionary` is asked only by those that need one.
inline std::unique_ptr<Coder> make_coder(const Options& options,
                                         const std::function<SharedDictionary()>& dictionary) {
  if (options.method == Method::fdsc2) return fdsc2_coder(dictionary(), options);
  if (options.method == Method::grouped) return grouped_coder(dictionary(), options);
  if (options.method == Method::learned) return learned_coder(options);
  throw InvalidArgument("method must be learned, grouped or fdsc2");
}

}  // namespace fdsc::detail
