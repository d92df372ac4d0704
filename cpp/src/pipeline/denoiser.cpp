#include "fdsc/denoiser.hpp"

#include "pipeline/joint.hpp"
#include "support/checks.hpp"
#include "support/views.hpp"

namespace fdsc {

using namespace detail;

namespace {

void require_options(const Options& options) {
  require(options.preset >= Preset::fast && options.preset <= Preset::best,
          "preset must be fast, balanced or best");
  require_between("strength", options.strength, 0, 100);
  require_between("gamma", options.gamma, 1e-6, 1e6);
  require_at_least_zero("eta", options.eta);
  require_water(options.water);
  if (const auto* sigma = std::get_if<double>(&options.noise)) {
    require_at_least_zero("noise", *sigma);
  }
  if (const auto* model = std::get_if<NoiseModel>(&options.noise)) spectrum_of(*model);
  if (!options.target_noise) return;
  require_at_least_zero("target_noise", *options.target_noise);
  require(options.strength == 1, "give target_noise or strength, not both");
  require(options.method != Method::fdsc2, "target_noise does not apply to method fdsc2");
}

void require_part(const Image& input, Index first, const View& output) {
  require_image(input);
  const Shape shape = input.pixels.shape;
  require_slices("output", output);
  require_shape("output", output, {output.shape.slices, shape.rows, shape.columns});
  require(first >= 0 && first <= shape.slices - output.shape.slices,
          "first and the output's slices must lie within the input");
  require_noise_level(input);
}

Options checked(Options options, Method automatic) {
  require_options(options);
  if (options.method == Method::automatic) options.method = automatic;
  return options;
}

}  // namespace

Denoiser::Denoiser(const Options& options) {
  const Options used = checked(options, Method::learned);
  const auto builtin = [] { return Dictionary::builtin().data_; };
  driver_ = std::make_shared<const Driver>(make_coder(used, builtin), used);
}

Denoiser::Denoiser(const Dictionary& dictionary, const Options& options) {
  const Options used = checked(options, Method::grouped);
  bool is_needed = false;
  const auto given = [&] {
    is_needed = true;
    return dictionary.data_;
  };
  driver_ = std::make_shared<const Driver>(make_coder(used, given), used);
  require(is_needed, "a dictionary serves only methods grouped and fdsc2, not learned");
}

int Denoiser::reach(double slice_spacing, double pixel_spacing) const {
  return static_cast<int>(driver_->reach(slice_spacing, pixel_spacing));
}

bool Denoiser::measures_spectrum() const { return driver_->measures_spectrum(); }

void Denoiser::operator()(const Image& input, View output, const Execution& execution) const {
  require_image(input);
  require_shape("output", output, input.pixels.shape);
  part(input, 0, output, execution);
}

void Denoiser::part(const Image& input, Index first, View output,
                    const Execution& execution) const {
  require_part(input, first, output);
  Team team(execution);
  StableInputs stable({output});
  driver_->run(stable.of(input), first, output, team, 1);
  team.finish();
}

void Denoiser::joint(const std::vector<Image>& volumes, Index first,
                     const std::vector<View>& outputs, const Execution& execution) const {
  const Options& options = driver_->options();
  require(options.method == Method::learned, "joint denoising needs method learned");
  require(!options.target_noise && !std::holds_alternative<double>(options.noise),
          "joint denoising takes neither target_noise nor the sigma of white noise");
  require_between("the number of volumes", static_cast<double>(volumes.size()), 1,
                  max_joint_volumes);
  require(outputs.size() == volumes.size(), "there must be an output for each volume");
  for (std::size_t v = 0; v < volumes.size(); ++v) {
    const std::string name = "volume " + std::to_string(v);
    require_shape(name.c_str(), volumes[v].pixels, volumes[0].pixels.shape);
    require_shape(("the output of " + name).c_str(), outputs[v], outputs[0].shape);
    require_part(volumes[v], first, outputs[v]);
    require(std::holds_alternative<std::monostate>(volumes[v].noise_level),
            "joint denoising takes no noise_level");
  }
  StableInputs stable(outputs);
  std::vector<Image> images = volumes;
  for (Image& image : images) image = stable.of(image);
  Team team(execution);
  denoise_jointly(*driver_, images, first, outputs, team);
  team.finish();
}

}  // namespace fdsc
