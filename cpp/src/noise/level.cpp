#include "noise/level.hpp"

#include "support/statistics.hpp"

namespace fdsc::detail {
namespace {

// Differences of log2(sigma) that are usual between blocks side by side, and between a block and
// its whole slice. Smaller ones give a steadier map, and larger ones a more local one.
constexpr float usual_step = 0.2F;
constexpr float usual_departure = 0.35F;
/// Air is quieter than what lies in it, and often clipped, so each has little say in the other.
constexpr float say_across_the_surface = 0.1F;
/// With a smaller share of noisy blocks, those are taken for misread structure.
constexpr double least_noisy_share = 0.2;

float squared(float value) { return value * value; }

float weight_of(const Reading& reading) {
  return 1 / (squared(reading.doubt) + squared(usual_step));
}

/// A weighted mean of readings, with the logarithm of the sigma first.
class Mean {
 public:
  using Values = std::array<float, 5>;

  void add(const Values& values, float weight) {
    for (std::size_t i = 0; i < sums_.size(); ++i) sums_[i] += weight * values[i];
    weight_ += weight;
  }

  void add(float log_sigma, const Texture& texture, float weight) {
    add({log_sigma, texture[0], texture[1], texture[2], texture[3]}, weight);
  }

  std::optional<Values> result() const {
    if (weight_ == 0) return std::nullopt;
    Values mean{};
    for (std::size_t i = 0; i < sums_.size(); ++i) mean[i] = sums_[i] / weight_;
    return mean;
  }

 private:
  Values sums_{};
  float weight_ = 0;
};

/// Text, bars and the like can pass for loud noise. Real noise changes slowly, so a block that
/// reads far more than most of the sure ones about it, or failing those in the slice, is set aside.
void set_aside_loud_islands(Readings& readings) {
  constexpr float sure = 0.3F;
  constexpr float octaves_over_near = 1.1F;
  constexpr float octaves_over_far = 1.6F;
  constexpr Index radius = 2;
  const std::vector<Reading> blocks = readings.blocks;
  const Shape grid{readings.down.count, readings.across.count};
  std::vector<float> found;
  const auto find_sure = [&](const Region& part) {
    found.clear();
    for (Index y = part.top; y < part.bottom(); ++y) {
      for (Index x = part.left; x < part.right(); ++x) {
        const Reading& reading = blocks[y * grid.columns + x];
        if (reading.noisy && reading.doubt < sure) found.push_back(reading.log_sigma);
      }
    }
    return !found.empty();
  };
  if (!find_sure({0, 0, grid.rows, grid.columns})) return;
  const float far_limit = quantile(found, 0.5) + octaves_over_far;
  for (Index i = 0; i < count_of(blocks); ++i) {
    if (!blocks[i].noisy) continue;
    const Region own{i / grid.columns, i % grid.columns, 1, 1};
    const float own_level = blocks[i].log_sigma;
    const auto is_quieter = [&](float other) { return other + octaves_over_near < own_level; };
    const bool is_loud =
        find_sure(own.grown(radius).within(grid))
            ? 2 * std::count_if(found.begin(), found.end(), is_quieter) > count_of(found)
            : own_level > far_limit;
    if (is_loud) readings.blocks[i] = {};
  }
}

/// The network gives the median of a Laplace distribution of log2(sigma). Where it is unsure even
/// of a slice with flat places, as of one that was denoised before, the mean lies well above the
/// median and serves better: it keeps a reconstruction loop from drifting.
float mean_over_median(const Readings& readings) {
  constexpr float most_doubt = 0.9F;
  const auto is_flat = [](const Reading& reading) { return reading.flat; };
  if (std::none_of(readings.blocks.begin(), readings.blocks.end(), is_flat)) return 1;
  float doubts = 0;
  float weights = 0;
  for (const Reading& reading : readings.blocks) {
    if (!reading.noisy) continue;
    doubts += weight_of(reading) * reading.doubt;
    weights += weight_of(reading);
  }
  return 1 / (1 - squared(std::log(2.0F) * std::min(doubts / weights, most_doubt)));
}

/// Between the values of two blocks along an axis.
struct Between {
  Index before;
  Index after;
  float share;

  Between(const BlockAxis& axis, float pixel)
      : before(static_cast<Index>(axis.place(pixel))),
        after(std::min(before + 1, axis.count - 1)),
        share(axis.place(pixel) - before) {}

  float of(float first, float second) const { return first + share * (second - first); }
};

}  // namespace

NoiseLevel::NoiseLevel(Readings readings, std::optional<double> water)
    : readings_(std::move(readings)), grid_(readings_.blocks.size()), is_uniform_(false) {
  Index varying = 0;
  Index noisy = 0;
  for (const Reading& reading : readings_.blocks) {
    varying += reading.varies ? 1 : 0;
    noisy += reading.noisy ? 1 : 0;
  }
  if (noisy <= least_noisy_share * varying) return;

  set_aside_loud_islands(readings_);
  find_object(water);
  const Values object = usual_values(true).value_or(Values{});
  const Values air = usual_values(false).value_or(object);
  const float raised = mean_over_median(readings_);
  std::vector<float> sigmas;
  for (Index i = 0; i < count_of(grid_); ++i) {
    const Reading& reading = readings_.blocks[i];
    const bool is_air = reading.varies && !in_object(reading);
    grid_[i] =
        pooled(i / readings_.across.count, i % readings_.across.count, is_air ? air : object);
    grid_[i][0] *= raised;
    if (reading.noisy && !is_air) sigmas.push_back(grid_[i][0]);
  }
  typical_sigma_ = quantile(std::move(sigmas), 0.5);
  std::copy(object.begin() + 1, object.end(), typical_texture_.begin());
}

/// The object is what lies more than half of `water` above air.
void NoiseLevel::find_object(std::optional<double> water) {
  constexpr float least_contrast = 6;  // in sigmas; less is no air
  std::vector<float> means;
  std::vector<float> log_sigmas;
  for (const Reading& reading : readings_.blocks) {
    if (!reading.noisy) continue;
    means.push_back(reading.mean);
    log_sigmas.push_back(reading.log_sigma);
  }
  const float air = quantile(means, 0.02);
  const float densest = quantile(std::move(means), 0.9);
  object_threshold_ = air + static_cast<float>(water.value_or(densest - air)) / 2;
  if (object_threshold_ > densest ||
      densest - air < least_contrast * std::exp2(quantile(std::move(log_sigmas), 0.5))) {
    object_threshold_ = std::numeric_limits<float>::lowest();
  }
}

std::optional<NoiseLevel::Values> NoiseLevel::usual_values(bool object) const {
  Mean mean;
  for (const Reading& reading : readings_.blocks) {
    if (!reading.noisy || in_object(reading) != object) continue;
    mean.add(reading.log_sigma, reading.texture, weight_of(reading));
  }
  return mean.result();
}

NoiseLevel::Values NoiseLevel::pooled(Index row, Index column, const Values& usual) const {
  constexpr float quietest = 3;  // octaves under the usual; a place without noise pulls no further
  const auto& [down, across, blocks] = readings_;
  const Reading& own = blocks[row * across.count + column];
  Mean mean;
  mean.add(usual, 1 / squared(usual_departure));
  for (Index y = std::max<Index>(row - 1, 0); y < std::min(row + 2, down.count); ++y) {
    for (Index x = std::max<Index>(column - 1, 0); x < std::min(column + 2, across.count); ++x) {
      const Reading& other = blocks[y * across.count + x];
      if (!other.varies) continue;
      const float steps = (squared((y - row) * down.pitch) + squared((x - column) * across.pitch)) /
                          squared(kernels::level_block);
      const bool alike = !own.varies || in_object(own) == in_object(other);
      mean.add(std::max(other.log_sigma, usual[0] - quietest), other.texture,
               (alike ? 1 : say_across_the_surface) /
                   (squared(other.doubt) + squared(usual_step) * (steps + 0.1F)));
    }
  }
  Values values = mean.result().value_or(usual);
  // Very soft noise looks like anatomy, so the network reads it low, and would leave spots of it.
  constexpr float missed_when_soft = 0.25F;
  const float missed = missed_when_soft * softness({values[1], values[2], values[3], values[4]});
  values[0] = std::exp2(values[0]) * (1 + missed);
  return values;
}

void NoiseLevel::set_sigma(double sigma) {
  // Past this many spreads of the slice, more noise changes nothing and would overflow.
  typical_sigma_ = std::min(sigma, 1e12);
  is_uniform_ = true;
}

void NoiseLevel::set_sigma(const Slice& map) { map_ = map; }

void NoiseLevel::set_bands(const Texture& texture) {
  std::copy_n(texture.begin(), 2, typical_texture_.begin());
  for (Values& values : grid_) std::copy_n(texture.begin(), 2, values.begin() + 1);
}

NoiseLevel::Values NoiseLevel::values_at(float y, float x) const {
  const Between down(readings_.down, y);
  const Between across(readings_.across, x);
  const Values* upper = &grid_[down.before * readings_.across.count];
  const Values* lower = &grid_[down.after * readings_.across.count];
  Values values{};
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = down.of(across.of(upper[across.before][i], upper[across.after][i]),
                        across.of(lower[across.before][i], lower[across.after][i]));
  }
  return values;
}

double NoiseLevel::sigma_at(float y, float x) const {
  if (!map_) return is_uniform_ ? typical_sigma_ : values_at(y, x)[0];
  float sigma = 0;
  const Shape shape = map_->shape();
  sigmas({std::clamp<Index>(std::lround(y), 0, shape.rows - 1),
          std::clamp<Index>(std::lround(x), 0, shape.columns - 1), 1, 1},
         1, &sigma, 0);
  return sigma;
}

Texture NoiseLevel::texture_at(float y, float x) const {
  const Values values = values_at(y, x);
  return {values[1], values[2], values[3], values[4]};
}

void NoiseLevel::sigmas(const Region& region, float factor, float* out, Index stride) const {
  const Index columns = region.columns;
  if (map_) map_->read(region, out, stride);
  if (map_ || is_uniform_) {
    const auto uniform = static_cast<float>(factor * typical_sigma_);
    for (Index y = 0; y < region.rows; ++y, out += stride) {
      if (!map_) std::fill_n(out, columns, uniform);
      for (Index x = 0; map_ && x < columns; ++x) out[x] = out[x] > 0 ? factor * out[x] : 0;
    }
    return;
  }
  std::vector<Between> across;
  for (Index x = region.left; x < region.right(); ++x) across.emplace_back(readings_.across, x);
  std::vector<float> lines(2 * columns);  // two rows of blocks, at each pixel across
  Index expanded = -1;
  for (Index y = region.top; y < region.bottom(); ++y, out += stride) {
    const Between down(readings_.down, y);
    for (Index i = 0; i < 2 && expanded != down.before; ++i) {
      const Values* row = &grid_[(i == 0 ? down.before : down.after) * readings_.across.count];
      for (Index x = 0; x < columns; ++x) {
        lines[i * columns + x] =
            factor * across[x].of(row[across[x].before][0], row[across[x].after][0]);
      }
    }
    expanded = down.before;
    for (Index x = 0; x < columns; ++x) out[x] = down.of(lines[x], lines[columns + x]);
  }
}

std::vector<NoiseLevel> read_levels(const std::vector<const Slice*>& slices,
                                    std::optional<double> water, Team& team, double share) {
  std::vector<Readings> readings = read_blocks(slices, team, share);
  std::vector<NoiseLevel> levels(slices.size());
  team.run(count_of(slices), [&](Index i, int /*worker*/) {
    const double scale = slices[i]->units().scale;
    levels[i] = {std::move(readings[i]), water ? std::optional(*water * scale) : std::nullopt};
  });
  return levels;
}

}  // namespace fdsc::detail
