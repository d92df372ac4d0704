#include "fdsc/denoiser.hpp"

#include <numeric>

#include "coding/fdsc2_coder.hpp"
#include "noise/estimate.hpp"
#include "pipeline/idle_workspaces.hpp"
#include "pipeline/presets.hpp"
#include "pipeline/slabs.hpp"
#include "support/checks.hpp"
#include "support/views.hpp"

namespace fdsc {

using namespace detail;

namespace {

void require_options(const Options& options) {
  require(options.method == Method::grouped || options.method == Method::fdsc2,
          "method must be grouped or fdsc2");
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
}

/// A batch has enough slices to keep every thread busy, and few enough to stay in the cache.
constexpr Index batch_pixels_a_thread = Index{1} << 20;

}  // namespace

class Denoiser::Plan {
 public:
  Plan(std::shared_ptr<const DictionaryData> dictionary, const Options& options)
      : dictionary_(std::move(dictionary)), options_(options) {
    require_options(options);
    if (options.method == Method::fdsc2) fdsc2_ = std::make_shared<Fdsc2Coder>(*dictionary_);
  }

  int reach(double slice_spacing, double pixel_spacing) const {
    const bool uses_slabs = options_.method == Method::grouped && options_.preset == Preset::best;
    return uses_slabs ? slab_reach(slice_spacing, pixel_spacing) : 0;
  }

  void run(const Image& image, Index first, const View& output, Team& team) const {
    Surveyor surveyor(image, options_.water, team);
    const Pipeline pipeline = prepare(surveyor, team);
    std::vector<Workspace> workspaces = IdleWorkspaces::of_process().take(team.size());

    const Index count = output.shape.slices;
    if (reach(image.slice_spacing, image.pixel_spacing) > 0 && image.pixels.shape.slices >= 3) {
      const auto noise_of = [&](const SurveyedSlice& source) { return noise_in(source, pipeline); };
      Slabs slabs(pipeline, surveyor, noise_of, workspaces, team);
      for (Index i = 0; i < count; ++i) slabs.denoise(first + i, slices_of(output, i), 1.0 / count);
    } else {
      const Index batch =
          divide_up(team.size() * batch_pixels_a_thread, output.shape.rows * output.shape.columns);
      for (Index done = 0; done < count; done += batch) {
        const Index size = std::min(batch, count - done);
        const std::vector<SurveyedSlice> sources = read(image, first + done, size, surveyor, team);
        pipeline.run(jobs_for(sources, slices_of(output, done, size), pipeline), workspaces, team,
                     1.0 * size / count);
      }
    }
    IdleWorkspaces::of_process().give_back(std::move(workspaces));
  }

 private:
  Pipeline pipeline_for(const Spectrum& spectrum, Team& team) const {
    return fdsc2_ ? fdsc2_pipeline(fdsc2_, dictionary_->patch_size, options_, spectrum)
                  : grouped_pipeline(*dictionary_, options_, spectrum, team);
  }

  Pipeline prepare(Surveyor& surveyor, Team& team) const {
    if (std::holds_alternative<std::monostate>(options_.noise)) {
      return pipeline_for(spectrum_of(estimate_model(surveyor, team)), team);
    }
    if (const auto ready = std::atomic_load(&prepared_)) return *ready;
    const auto* model = std::get_if<NoiseModel>(&options_.noise);
    const auto made = std::make_shared<const Pipeline>(
        pipeline_for(model != nullptr ? spectrum_of(*model) : Spectrum::white(), team));
    std::atomic_store(&prepared_, made);
    return *made;
  }

  NoiseLevel noise_in(const SurveyedSlice& source, const Pipeline& pipeline) const {
    const auto* sigma = std::get_if<double>(&options_.noise);
    if (sigma == nullptr) return {&source.survey, pipeline.survey_factor};
    // Past this many spreads of the slice, more noise changes nothing and would overflow.
    const double scaled = std::min(*sigma * source.slice.units().scale, 1e12);
    return {nullptr, static_cast<float>(scaled * scaled * pipeline.variance_factor)};
  }

  /// A given sigma needs no survey.
  std::vector<SurveyedSlice> read(const Image& image, Index first, Index count, Surveyor& surveyor,
                                  Team& team) const {
    if (std::holds_alternative<double>(options_.noise)) {
      std::vector<SurveyedSlice> sources(count);
      team.run(count, [&](Index i, int /*worker*/) { sources[i].slice = Slice(image, first + i); });
      return sources;
    }
    std::vector<Index> indices(count);
    std::iota(indices.begin(), indices.end(), first);
    return surveyor.several(indices);
  }

  std::vector<Job> jobs_for(const std::vector<SurveyedSlice>& sources, const View& output,
                            const Pipeline& pipeline) const {
    std::vector<Job> jobs;
    for (Index i = 0; i < count_of(sources); ++i) {
      const Slice* slice = &sources[i].slice;
      const auto write = [slice, target = slices_of(output, i)](Index y, Index x, Index size,
                                                                const float* change) {
        slice->write_changed(y, x, size, change, target);
      };
      jobs.push_back({slice, noise_in(sources[i], pipeline), write});
    }
    return jobs;
  }

  std::shared_ptr<const DictionaryData> dictionary_;
  Options options_;
  std::shared_ptr<const Coder> fdsc2_;
  mutable std::shared_ptr<const Pipeline> prepared_;  // by the first call, for a given noise
};

Denoiser::Denoiser(const Options& options) : Denoiser(Dictionary::builtin(), options) {}

Denoiser::Denoiser(const Dictionary& dictionary, const Options& options)
    : plan_(std::make_shared<const Plan>(dictionary.data_, options)) {}

int Denoiser::reach(double slice_spacing, double pixel_spacing) const {
  return plan_->reach(slice_spacing, pixel_spacing);
}

void Denoiser::operator()(const Image& input, View output, const Execution& execution) const {
  require_image(input);
  require_shape("output", output, input.pixels.shape);
  part(input, 0, output, execution);
}

void Denoiser::part(const Image& input, Index first, View output,
                    const Execution& execution) const {
  require_image(input);
  const Shape shape = input.pixels.shape;
  require_slices("output", output);
  require_shape("output", output, {output.shape.slices, shape.rows, shape.columns});
  require(first >= 0 && first <= shape.slices - output.shape.slices,
          "first and the output's slices must lie within the input");
  Team team(execution);
  const StableInput stable(input.pixels, output);
  Image image = input;
  image.pixels = stable.view();
  plan_->run(image, first, output, team);
  team.finish();
}

}  // namespace fdsc
