#pragma once

#include <memory>
#include <optional>
#include <variant>

#include "fdsc/dictionary.hpp"
#include "fdsc/noise.hpp"

namespace fdsc {

enum class Method { grouped, fdsc2 };
enum class Preset { fast, balanced, best };

struct Options {
  Method method = Method::grouped;
  /// The grouped coder's trade of time for quality.
  Preset preset = Preset::balanced;
  /// 0 returns the input; more removes more.
  double strength = 1;
  /// Nothing (estimated on each call), the sigma of white noise, or a model. The last two are
  /// prepared once, which makes repeated calls cheaper.
  std::variant<std::monostate, double, NoiseModel> noise;
  /// How far water lies above air in the image's units (1000 for HU); without it, it is found.
  std::optional<double> water;
  /// FD-SC2 only: a patch is coded until its squared residual is at most gamma * n * sigma^2.
  double gamma = 0.08;
  /// FD-SC2 only: the weight of the noisy image in the composition.
  double eta = 0;
};

/// Prepares once and denoises often. Any number of threads may call it at once; copies share it.
class FDSC_EXPORT Denoiser {
 public:
  explicit Denoiser(const Options& options = {});
  explicit Denoiser(const Dictionary& dictionary, const Options& options = {});

  /// `output` has the input's shape and any sample type, and may be the input itself. Integers are
  /// rounded and clamped. Padding is copied as it is.
  void operator()(const Image& input, View output, const Execution& execution = {}) const;

  /// Denoises only as many slices as `output` holds, from slice `first` on. With a given noise
  /// and reach() further slices on each side, the parts of a series join without a seam.
  void part(const Image& input, Index first, View output, const Execution& execution = {}) const;

  /// How many neighbours on each side a slice's result depends on, at this spacing.
  int reach(double slice_spacing, double pixel_spacing) const;

 private:
  class Plan;
  std::shared_ptr<const Plan> plan_;
};

/// One call with the built-in dictionary.
inline void denoise(const Image& input, View output, const Options& options = {},
                    const Execution& execution = {}) {
  const Denoiser denoiser(options);
  denoiser(input, output, execution);
}

}  // namespace fdsc
