#include "pipeline/presets.hpp"

#include <cmath>

#include "coding/grouped_coder.hpp"
#include "support/statistics.hpp"

namespace fdsc::detail {
namespace {

/// How one scale is coded: whose groups, a patch at every how many pixels, and how carefully.
struct Pass {
  Preset groups;
  Index step;
  GroupedSettings settings;
};

struct PresetSettings {
  Pass fine;
  Pass coarse;
  bool follows_streaks;
};

const std::array<PresetSettings, 3> presets{{
    {{Preset::fast, 4, {{32, 8, 1}, 2}}, {Preset::fast, 4, {{32, 8, 1}, 3}}, false},
    {{Preset::balanced, 3, {{48, 12, 1}, 1}}, {Preset::fast, 3, {{48, 12, 1}, 3}}, false},
    {{Preset::best, 2, {{64, 24, 4}, 0.7F}}, {Preset::balanced, 3, {{48, 12, 1}, 2}}, true},
}};

/// Choosing the likeliest group fits the noise a little. Overstating the noise makes up for that.
constexpr double overstatement = 1.15;
/// Without this share of the removed noise, tissue looks like wax.
constexpr double grain = 0.17;
/// A patch knows its middle best, and a taper also hides the grid of patches.
constexpr float taper = 2;

/// Cleaning the low band fades faint lesions, so it begins only where a very soft kernel or small
/// pixels would leave more than half of the noise.
double low_band_share(const Spectrum& spectrum, double strength) {
  constexpr double tolerated = 0.11;  // of the variance
  constexpr double ramp = 0.15;
  constexpr double most = 1 - grain;
  const double held = (spectrum * Spectrum::low_band()).variance() * strength;
  return std::clamp((held - tolerated) / ramp, 0.0, most);
}

/// The spectrum, or a family of them with streaks of each direction and strength.
std::vector<NoiseTexture> textures(const Spectrum& spectrum, bool follow_streaks) {
  if (!follow_streaks) return {{{}, spectrum}};
  const Spectrum round = spectrum.isotropic();
  std::vector<NoiseTexture> family{{{}, round}};
  // (the log of the power's swing about the circle, the number of directions)
  for (const auto& [swing, directions] : {std::pair{0.5, 6}, {1.3, 10}}) {
    for (int i = 0; 4 * i <= directions; ++i) {  // the coder turns patches to reach the rest
      const auto around = [swing = swing, turn = 2 * pi * i / directions](float down,
                                                                          float across) {
        const bool centre = down == 0 && across == 0;
        return centre ? 1 : std::exp(swing * std::cos(2 * std::atan2(down, across) - turn));
      };
      const Spectrum streaked = (round * Spectrum::of(around)).normalised();
      // A survey averages over turning streaks, and so reads them this much weaker.
      constexpr float smoothing = 0.85F;
      const Streaks streaks = streaked.streaks();
      family.push_back({{smoothing * streaks.cos, smoothing * streaks.sin}, streaked});
    }
  }
  return family;
}

/// Up to 1, strength is the share of the change that is made. Above, it overstates the noise.
Pipeline with_strength(const Options& options, const Spectrum& spectrum, double level) {
  Pipeline pipeline;
  pipeline.variance_factor = static_cast<float>(level * std::max(options.strength, 1.0));
  pipeline.survey_factor = pipeline.variance_factor / Survey::expected_level(spectrum);
  const auto* sigma = std::get_if<double>(&options.noise);
  const bool no_noise = sigma != nullptr && *sigma == 0;
  pipeline.amount = no_noise ? 0 : static_cast<float>(std::min(options.strength, 1.0));
  return pipeline;
}

}  // namespace

Pipeline fdsc2_pipeline(std::shared_ptr<const Coder> coder, Index side, const Options& options,
                        const Spectrum& spectrum) {
  // The paper's sigma is that of white noise with the same energy in the mid band.
  const Spectrum& mid = Spectrum::mid_band();
  const double whiteness = (spectrum * mid).variance() / mid.variance();
  Pipeline pipeline = with_strength(options, spectrum, options.gamma * whiteness);
  pipeline.coder = std::move(coder);
  pipeline.layout = {side};
  pipeline.eta = static_cast<float>(options.eta);
  return pipeline;
}

Pipeline grouped_pipeline(const DictionaryData& dictionary, const Options& options,
                          const Spectrum& spectrum, Team& team) {
  const PresetSettings& preset = presets[static_cast<int>(options.preset)];
  // A user who states the noise as white gets the plain estimate under that model.
  const bool white = std::holds_alternative<double>(options.noise);
  std::vector<NoiseTexture> family = textures(spectrum, preset.follows_streaks && !white);
  const auto prepare = [&](const Pass& pass, PatchLayout& layout) {
    const Mixture& mixture = dictionary.mixtures[static_cast<int>(pass.groups)];
    layout = {mixture.side, pass.step, true, taper};
    return std::make_shared<GroupedCoder>(mixture, family, pass.settings, team);
  };

  Pipeline pipeline = with_strength(options, spectrum, overstatement);
  const double strength = std::max(options.strength, 1.0);
  pipeline.coder = prepare(preset.fine, pipeline.layout);
  pipeline.grain = white ? 0 : static_cast<float>(grain / (strength * strength));
  pipeline.coarse_amount =
      pipeline.amount * (white ? 1 : static_cast<float>(low_band_share(spectrum, strength)));
  if (pipeline.coarse_amount > 0) {
    for (NoiseTexture& texture : family) texture.spectrum = texture.spectrum.halved();
    pipeline.coarse_coder = prepare(preset.coarse, pipeline.coarse_layout);
  }
  return pipeline;
}

}  // namespace fdsc::detail
