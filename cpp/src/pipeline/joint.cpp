// The few principal components that hold more than noise are denoised, and the others dropped.
// Where those hold something after all, as after motion, each volume is denoised by itself.
#include "pipeline/joint.hpp"

#include "pipeline/leftovers.hpp"
#include "support/views.hpp"

namespace fdsc::detail {
namespace {

/// Later components hold the changes between volumes, which are smoother than the anatomy.
constexpr double least_later_strength = 1.5;
/// Up to this share of a slice, leftovers stay as they are: a small vessel then keeps its peak.
constexpr double small_share = 0.02;
/// Past this share, the places that seem still are not trusted either.
constexpr double large_share = 0.15;

Driver at_least(double strength, Options options) {
  options.strength = std::max(options.strength, strength);
  options.water.reset();
  return {learned_coder(options), options};
}

double mean_of(const Matrix& values) {
  double total = 0;
  for (Index y = 0; y < values.rows(); ++y) {
    for (Index x = 0; x < values.columns(); ++x) total += values[y][x];
  }
  return total / (values.rows() * values.columns());
}

class Joint {
 public:
  Joint(const Driver& alone, const std::vector<Image>& volumes, Team& team)
      : alone_(alone),
        first_(at_least(1, alone.options())),
        later_(at_least(least_later_strength, alone.options())),
        volumes_(volumes),
        shape_(volumes[0].pixels.shape),
        team_(team) {}

  void denoise(Index z, const std::vector<View>& outputs, double share) {
    const std::vector<Slice> slices = slices_at(z, nullptr);
    const std::optional<Components> components = Components::of(slices, team_);
    const Matrix leftovers = components ? find_leftovers(*components, slices, team_) : Matrix();
    const double left = components ? mean_of(leftovers) : 1;
    const bool also_alone = left > small_share;
    const double part = also_alone && left <= large_share ? share / 2 : share;
    for (Index v = 0; also_alone && v < count_of(volumes_); ++v) {
      alone_.run(volumes_[v], z, outputs[v], team_, part / count_of(volumes_));
    }
    if (!components || left > large_share) return;
    denoise_leading(*components, z, slices, part);
    team_.run(shape_.rows, [&](Index y, int /*worker*/) {
      write_row(*components, slices, y, leftovers[y / 2], also_alone, outputs);
    });
  }

 private:
  Index area() const { return shape_.rows * shape_.columns; }

  /// In their own units, or in those of some others.
  std::vector<Slice> slices_at(Index z, const std::vector<Slice>* others) const {
    std::vector<Slice> slices(volumes_.size());
    team_.run(count_of(slices), [&](Index v, int /*worker*/) {
      const Slice slice(volumes_[v], z);
      slices[v] = others != nullptr ? slice.in_units((*others)[v].units()) : slice.in_exact_units();
    });
    return slices;
  }

  void denoise_leading(const Components& components, Index z, const std::vector<Slice>& slices,
                       double share) {
    const Image& like = volumes_[0];
    const Index reach = alone_.reach(like.slice_spacing, like.pixel_spacing);
    const Index begin = std::max<Index>(z - reach, 0);
    const Index depth = std::min(z + reach + 1, shape_.slices) - begin;
    const Index count = components.leading();
    float* noisy = room(noisy_, count * depth * area());
    for (Index i = 0; i < depth; ++i) {
      std::vector<float*> planes(count);
      for (Index k = 0; k < count; ++k) planes[k] = noisy + (k * depth + i) * area();
      components.project(begin + i == z ? slices : slices_at(begin + i, &slices), 0, 1, planes,
                         team_);
    }
    float* clean = room(clean_, count * area());
    for (Index k = 0; k < count; ++k) {
      Image component(View(noisy + k * depth * area(), {depth, shape_.rows, shape_.columns}));
      component.slice_spacing = like.slice_spacing;
      component.pixel_spacing = like.pixel_spacing;
      const View result(clean + k * area(), {shape_.rows, shape_.columns});
      (k == 0 ? first_ : later_).run(component, z - begin, result, team_, share / count);
    }
  }

  void write_row(const Components& components, const std::vector<Slice>& slices, Index y,
                 const float* leftovers, bool also_alone, const std::vector<View>& outputs) const {
    const Index columns = shape_.columns;
    const auto amount = static_cast<float>(std::min(alone_.options().strength, 1.0));
    Matrix rows(4, columns);
    float* pixels = rows[0];
    float* together = rows[1];
    float* apart = also_alone ? rows[2] : pixels;
    float* doubt = rows[3];
    for (Index x = 0; x < columns; ++x) doubt[x] = leftovers[x / 2];
    for (Index v = 0; v < count_of(slices); ++v) {
      slices[v].read({y, 0, 1, columns}, pixels, 0);
      if (also_alone)
        Slice(outputs[v]).in_units(slices[v].units()).read({y, 0, 1, columns}, apart, 0);
      std::fill_n(together, columns, components.mean(v));
      for (Index k = 0; k < components.leading(); ++k) {
        const float weight = components.weight(v, k);
        const float* component = &clean_[k * area() + y * columns];
        for (Index x = 0; x < columns; ++x) together[x] += weight * component[x];
      }
      for (Index x = 0; x < columns; ++x) {
        const float own = apart[x] - pixels[x];
        const float both = doubt[x] * own + (1 - doubt[x]) * amount * (together[x] - pixels[x]);
        const float change = std::isnan(both) ? own : both;
        together[x] = std::isnan(change) ? 0 : change;
      }
      slices[v].write_changed(y, 0, columns, together, outputs[v]);
    }
  }

  const Driver& alone_;
  Driver first_;
  Driver later_;
  const std::vector<Image>& volumes_;
  Shape shape_;
  Team& team_;
  Buffer<float> noisy_;
  Buffer<float> clean_;
};

}  // namespace

void denoise_jointly(const Driver& alone, const std::vector<Image>& volumes, Index first,
                     const std::vector<View>& outputs, Team& team) {
  Joint joint(alone, volumes, team);
  const Index count = outputs[0].shape.slices;
  for (Index i = 0; i < count; ++i) {
    std::vector<View> slices;
    slices.reserve(outputs.size());
    for (const View& output : outputs) slices.push_back(slices_of(output, i));
    joint.denoise(first + i, slices, 1.0 / count);
  }
}

}  // namespace fdsc::detail
