#pragma once

#include <memory>
#include <optional>
#include <variant>

#include "fdsc/dictionary.hpp"
#include "fdsc/noise.hpp"

namespace fdsc {

namespace detail {
class Driver;
}

/// `automatic` is `learned`, or `grouped` where a dictionary is given.
enum class Method { grouped, fdsc2, learned, automatic };
enum class Preset { fast, balanced, best };

constexpr int max_joint_volumes = 1024;

struct Options {
  Method method = Method::automatic;
  /// The trade of time for quality. FD-SC2 has none.
  Preset preset = Preset::balanced;
  /// 0 returns the input. At 1 a fine grain stays; 2 leaves none, and cleans the low band too.
  double strength = 1;
  /// Nothing (estimated on each call), the sigma of white noise, or a model of the noise's
  /// spectrum.
  std::variant<std::monostate, double, NoiseModel> noise;
  /// How far water lies above air in the image's units (1000 for HU); without it, it is found.
  std::optional<double> water;
  /// FD-SC2 only: a patch is coded until its squared residual is at most gamma * n * sigma^2.
  double gamma = 0.08;
  /// FD-SC2 only: the weight of the noisy image in the composition.
  double eta = 0;
  /// Whether a slice is denoised with its neighbours. Without it, the image's spacing decides.
  std::optional<bool> neighbours;
  /// In place of a strength: the standard deviation to leave in flat tissue, in the image's units.
  /// The noise keeps its spectrum. A slice that has no more than this is copied.
  std::optional<double> target_noise;
};

/// Prepares once and denoises often. Any number of threads may call it at once; copies share it.
class FDSC_EXPORT Denoiser {
 public:
  explicit Denoiser(const Options& options = {});
  explicit Denoiser(const Dictionary& dictionary, const Options& options = {});

  /// `output` has the input's shape and any sample type, and may be the input itself. Integers are
  /// rounded and clamped. Padding is copied as it is.
  void operator()(const Image& input, View output, const Execution& execution = {}) const;

  /// Denoises only as many slices as `output` holds, from slice `first` on. With reach() further
  /// slices on each side, the parts of a series join without a seam, unless it measures_spectrum().
  void part(const Image& input, Index first, View output, const Execution& execution = {}) const;

  /// Like part(), for volumes of one place and shape, such as the times of a perfusion scan or the
  /// energies of a spectral one. They are denoised together, with the spacing of the first.
  void joint(const std::vector<Image>& volumes, Index first, const std::vector<View>& outputs,
             const Execution& execution = {}) const;

  /// How many neighbours on each side a slice's result depends on, at this spacing.
  int reach(double slice_spacing, double pixel_spacing) const;

  /// Whether each call measures one spectrum for its whole input, as `grouped` and `fdsc2` do
  /// unless Options::noise is given.
  bool measures_spectrum() const;

 private:
  std::shared_ptr<const detail::Driver> driver_;
};

/// Names the trained networks in this library: 16 hexadecimal digits.
FDSC_EXPORT const char* weights_digest();

/// One call, without a dictionary.
inline void denoise(const Image& input, View output, const Options& options = {},
                    const Execution& execution = {}) {
  const Denoiser denoiser(options);
  denoiser(input, output, execution);
}

}  // namespace fdsc
