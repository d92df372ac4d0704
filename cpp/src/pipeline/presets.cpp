#include "pipeline/presets.hpp"

#include <cmath>

#include "coding/grouped_coder.hpp"
#include "support/statistics.hpp"
#include "support/tune.hpp"

namespace fdsc::detail {
namespace {

struct PresetSettings {
  GroupedSettings fine;
  /// Whose groups code the half-size slice, and how.
  Preset coarse_groups;
  GroupedSettings coarse;
  bool follows_streaks;
};

/// The spectrum, or a family of them with streaks of each direction and strength.
std::vector<NoiseTexture> textures(const Spectrum& spectrum, bool follow_streaks) {
  if (!follow_streaks) return {{{}, spectrum}};
  const Spectrum round = spectrum.isotropic();
  std::vector<NoiseTexture> family{{{}, round}};
  for (const auto& [contrast, directions] : {std::pair{TUNE("A1", 0.55), 6}, {TUNE("A2", 1.3), 10}}) {
    for (int i = 0; i < directions; ++i) {
      const double exponent = contrast;
      const double angle = 2 * pi * i / directions;
      const Spectrum streaked = (round * Spectrum::of([&](float down, float across) {
                                   if (down == 0 && across == 0) return 1.0;
                                   return std::exp(exponent * std::cos(2 * std::atan2(down, across) - angle));
                                 })).normalised();
      const Streaks s = streaked.streaks();
      family.push_back({{s.cos * TUNE("AK", 1), s.sin * TUNE("AK", 1)}, streaked});
    }
  }
  return family;
}

/// Up to 1, strength is the share of the change that is made. Above, it overstates the noise.
Pipeline with_strength(const Options& options, const Spectrum& spectrum, double level) {
  Pipeline pipeline;
  pipeline.variance_factor = static_cast<float>(level * std::max(options.strength, 1.0));
  pipeline.survey_factor = pipeline.variance_factor / (spectrum * Spectrum::high_band()).variance();
  pipeline.amount = static_cast<float>(std::min(options.strength, 1.0));
  return pipeline;
}

}  // namespace

Pipeline fdsc2_pipeline(std::shared_ptr<const Coder> coder, const Options& options,
                        const Spectrum& spectrum) {
  // The paper's sigma is that of white noise with the same energy in the mid band.
  const Spectrum& mid = Spectrum::mid_band();
  const double whiteness = (spectrum * mid).variance() / mid.variance();
  Pipeline pipeline = with_strength(options, spectrum, options.gamma * whiteness);
  pipeline.coder = std::move(coder);
  pipeline.eta = static_cast<float>(options.eta);
  return pipeline;
}

Pipeline grouped_pipeline(const DictionaryData& dictionary, const Options& options,
                          const Spectrum& spectrum, Team& team) {
  const std::array<PresetSettings, 3> presets{{
      {{(Index)TUNE("ST0", 4), {32, 8}, TUNE("FM0", 2)}, Preset::fast, {0, {}, 0}, false},
      {{(Index)TUNE("ST1", 3), {(Index)TUNE("SC1", 48), (Index)TUNE("SR1", 16)}, TUNE("FM1", 1)}, (Preset)TUNE("CG1", 0), {(Index)TUNE("CST1", 3), {32, 12}, 1}, TUNE("STREAK1", 0) > 0},
      {{(Index)TUNE("ST2", 2), {(Index)TUNE("SC2", 96), (Index)TUNE("SR2", 24)}, TUNE("FM2", -1)}, (Preset)TUNE("CG2", 1), {2, {64, 16}, 0}, TUNE("STREAK2", 1) > 0},
  }};
  const PresetSettings& preset = presets[static_cast<int>(options.preset)];
  const auto groups_of = [&](Preset owner) -> const Mixture& {
    return dictionary.mixtures[static_cast<int>(owner)];
  };
  const bool white = std::holds_alternative<double>(options.noise);

  // Choosing the likeliest group fits the noise a little; overstating it makes up for that.
  Pipeline pipeline = with_strength(options, spectrum, TUNE("LEV", 1.15));
  std::vector<NoiseTexture> family = textures(spectrum, preset.follows_streaks && !white);
  pipeline.coder = std::make_shared<GroupedCoder>(groups_of(options.preset), family, preset.fine, team);
  pipeline.coarse_amount = pipeline.amount;
  if (!white) {
    const double strength = std::max(options.strength, 1.0);
    pipeline.amount *= static_cast<float>(1 - TUNE("GRAIN", 0.17) / (strength * strength));
    pipeline.coarse_amount *= static_cast<float>(1 - TUNE("CGRAIN", 0.5) / strength);
  }
  if (preset.coarse.step > 0) {
    for (NoiseTexture& texture : family) texture.spectrum = texture.spectrum.halved();
    pipeline.coarse_coder =
        std::make_shared<GroupedCoder>(groups_of(preset.coarse_groups), family, preset.coarse, team);
  }
  return pipeline;
}

}  // namespace fdsc::detail
