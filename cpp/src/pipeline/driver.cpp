#include "pipeline/driver.hpp"

#include "noise/estimate.hpp"
#include "noise/likeness.hpp"
#include "support/checks.hpp"
#include "support/scratch.hpp"
#include "support/views.hpp"

namespace fdsc::detail {
namespace {

/// A batch has enough slices to keep every thread busy, and few enough to stay in the cache.
constexpr Index batch_pixels_a_thread = Index{1} << 20;
/// Slices further apart than this many pixels have too little in common to be worth reading.
constexpr double widest_gap = 10;
/// Reading the level takes about this share of the time.
constexpr double reading_share = 0.15;

/// Adds a change to a row, and writes it. Padding is copied.
void write_row(const Slice& slice, Index y, Index x, Index count, float* change, float* pixels,
               const View& output) {
  if (!slice.read({y, x, 1, count}, pixels, 0)) {
    for (Index i = 0; i < count; ++i) change[i] = std::isnan(pixels[i]) ? 0 : change[i];
  }
  slice.write_changed(y, x, count, change, output);
}

/// The cut that is done soonest, where tiles may have any side up to `largest`.
Tiles quickest_tiles(Shape batch, Index largest, int threads) {
  // What is computed twice at a seam, as timed for the default network. Rows go in whole vectors.
  constexpr Shape repeated{52, 88};
  constexpr Index smallest = 64;
  // More tiles are more work, so they must save a twentieth of the time.
  constexpr double worth_cutting = 0.95;
  const auto with_seams = [](Index side, Index whole, Index seam) {
    return side + std::min<Index>(divide_up(whole, side) - 1, 2) * seam / 2;
  };
  const auto time = [&](const Tiles& tiles) {
    return static_cast<double>(divide_up(batch.slices * tiles.count(), threads)) *
           with_seams(tiles[0].rows, batch.rows, repeated.rows) *
           with_seams(tiles[0].columns, batch.columns, repeated.columns);
  };
  const Shape fewest{divide_up(batch.rows, largest), divide_up(batch.columns, largest)};
  const Shape most{std::min(fewest.rows + threads - 1, divide_up(batch.rows, smallest)),
                   std::min(fewest.columns + threads - 1, divide_up(batch.columns, smallest))};
  Tiles best(batch, {largest, largest});
  for (Index across = fewest.columns; across <= most.columns; ++across) {
    for (Index down = fewest.rows; down <= most.rows; ++down) {
      const Tiles cut(batch, {divide_up(batch.rows, down), divide_up(batch.columns, across)});
      if (time(cut) < worth_cutting * time(best)) best = cut;
    }
  }
  return best;
}

}  // namespace

/// Some slices in a row, with their neighbours and their noise.
class Driver::Batch {
 public:
  Batch(const Driver& driver, const Prepared& prepared, const Image& image, Index first,
        Index count, Team& team, double share)
      : driver_(driver), prepared_(prepared) {
    const Index reach = driver.reach(image.slice_spacing, image.pixel_spacing);
    const Index begin = std::max<Index>(first - reach, 0);
    window_.resize(std::min(first + count + reach, image.pixels.shape.slices) - begin);
    team.run(count_of(window_), [&](Index i, int /*worker*/) {
      const Slice slice(image, begin + i);
      window_[i] = driver.traits_.rounds_its_input ? slice.in_exact_units() : slice;
    });

    std::vector<const Slice*> middles(count);
    for (Index i = 0; i < count; ++i) middles[i] = &window_[first - begin + i];
    const bool reads =
        !driver.finish_.changes_nothing() && !std::holds_alternative<double>(driver.options_.noise);
    levels_ = reads ? read_levels(middles, driver.options_.water, team, reading_share * share)
                    : std::vector<NoiseLevel>(count);
    coding_share_ = reads ? (1 - reading_share) * share : share;
    for (Index i = 0; i < count; ++i) tell_what_is_known(image, first + i, *middles[i], levels_[i]);
    stack_related_slices(first - begin, reach, team);
  }

  void denoise(const View& output, Scratch<Workspace>& workspaces, Team& team) const {
    const Index side = driver_.traits_.free_tile_side;
    const Tiles tiles =
        side > 0 ? quickest_tiles(output.shape, side, team.size()) : Tiles(output.shape);
    const auto denoise_tile = [&](Index task, int worker) {
      const Index i = task / tiles.count();
      const Slice& slice = *stacks_[i].middle;
      const Region region = tiles[task % tiles.count()];
      const View target = slices_of(output, i);
      const Finish& finish = driver_.finish_;
      const NoiseLevel& level = levels_[i];
      const double scale = slice.units().scale;
      if (!finish.changes(level, scale) || !slice.has_data(region)) {
        slice.copy(region, target);
        return;
      }
      Workspace& workspace = workspaces[worker];
      const Index stride = padded(region.columns);
      float* sigmas = finish.has_target() ? room(workspace.sigmas, region.rows * stride) : nullptr;
      if (sigmas != nullptr) level.sigmas(region, 1, sigmas, stride);
      Matrix rows(2, region.columns);
      const Finish::Shares shares = finish.shares(level.typical_texture());
      const auto write = [&](Index y, const NoiseRow& noise) {
        Finish::change(shares, noise, region.columns, rows[0]);
        if (sigmas != nullptr) {
          finish.hold_to_target(sigmas + (y - region.top) * stride, scale, region.columns, rows[0]);
        }
        write_row(slice, y, region.left, region.columns, rows[0], rows[1], target);
      };
      const auto run_parts = [&](Index parts, const Tile::Part& part) {
        team.run_parts(
            parts, [&](Index number, int own) { part(number, workspaces[own]); }, worker);
      };
      prepared_.coding({region, stacks_[i], level, shares.low > 0, write, workspace,
                        [&] { return team.keep_going(worker); }, run_parts});
    };
    team.run(count_of(stacks_) * tiles.count(), denoise_tile, coding_share_,
             driver_.traits_.shares_its_tiles ? Team::Spare::help_with_parts : Team::Spare::leave);
  }

 private:
  /// The slices to denoise begin at `first` in the window.
  void stack_related_slices(Index first, Index reach, Team& team) {
    const Index end = first + count_of(levels_);
    // For each slice and those after it.
    std::vector<std::array<double, Stack::reach>> telling_sigmas(end);
    team.run(end * reach, [&](Index pair, int /*worker*/) {
      const Index i = pair / reach;
      const Index later = i + 1 + pair % reach;
      if (later < first || later >= count_of(window_)) return;
      telling_sigmas[i][pair % reach] = sigma_to_tell_apart(window_[i], window_[later]);
    });
    neighbours_.reserve((end - first) * 2 * reach);  // the stacks point into it
    for (Index i = first; i < end; ++i) {
      const kernels::Units& units = window_[i].units();
      const double sigma = levels_[i - first].typical_sigma() / units.scale;
      Stack& stack = stacks_.emplace_back(Stack{&window_[i]});
      for (Index step = -reach; step <= reach; ++step) {
        if (step == 0 || i + step < 0 || i + step >= count_of(window_)) continue;
        if (sigma < telling_sigmas[std::min(i, i + step)][std::abs(step) - 1]) continue;
        stack.neighbours[Stack::reach + step - (step > 0 ? 1 : 0)] =
            &neighbours_.emplace_back(window_[i + step].in_units(units));
      }
    }
  }

  void tell_what_is_known(const Image& image, Index index, const Slice& slice,
                          NoiseLevel& level) const {
    const double scale = slice.units().scale;
    if (prepared_.texture) level.set_bands(*prepared_.texture);
    for (const double* sigma :
         {std::get_if<double>(&driver_.options_.noise), std::get_if<double>(&image.noise_level)}) {
      if (sigma != nullptr) level.set_sigma(*sigma * scale);
    }
    if (const auto* map = std::get_if<ConstView>(&image.noise_level)) {
      level.set_sigma(Slice(slices_of(*map, index)).in_units({0, scale, 1e12F}));
    }
  }

  const Driver& driver_;
  const Prepared& prepared_;
  std::vector<Slice> window_;
  std::vector<Slice> neighbours_;
  std::vector<Stack> stacks_;
  std::vector<NoiseLevel> levels_;
  double coding_share_;
};

Driver::Driver(std::unique_ptr<const Coder> coder, Options options)
    : coder_(std::move(coder)),
      options_(options),
      traits_(coder_->traits()),
      finish_(options_, traits_) {
  require(traits_.reach > 0 || options_.neighbours != true,
          "neighbours can be used only by method learned; the others work slice by slice");
}

Index Driver::reach(double slice_spacing, double pixel_spacing) const {
  const bool are_near = slice_spacing > 0 && slice_spacing <= widest_gap * pixel_spacing;
  return options_.neighbours.value_or(are_near) ? traits_.reach : 0;
}

bool Driver::measures_spectrum() const {
  return traits_.needs_spectrum && std::holds_alternative<std::monostate>(options_.noise);
}

std::shared_ptr<const Driver::Prepared> Driver::prepare(const Image& image, Team& team) const {
  if (auto ready = std::atomic_load(&prepared_)) return ready;
  std::optional<Spectrum> spectrum;
  if (measures_spectrum()) spectrum = spectrum_of(estimate_model(image, options_.water, team));
  if (const auto* model = std::get_if<NoiseModel>(&options_.noise)) spectrum = spectrum_of(*model);
  if (std::holds_alternative<double>(options_.noise)) spectrum = Spectrum::white();

  const auto texture = spectrum ? std::optional(texture_of(*spectrum)) : std::nullopt;
  const Coder::Setting setting{spectrum ? &*spectrum : nullptr, finish_.overstatement(),
                               !texture || finish_.shares(*texture).low > 0};
  auto made = std::make_shared<const Prepared>(Prepared{coder_->prepare(setting, team), texture});
  if (!measures_spectrum()) std::atomic_store(&prepared_, made);
  return made;
}

void Driver::run(const Image& image, Index first, const View& output, Team& team,
                 double share) const {
  require(!std::holds_alternative<double>(options_.noise) ||
              std::holds_alternative<std::monostate>(image.noise_level),
          "give noise_level, for CT noise, or the sigma of white noise, but not both");
  const std::shared_ptr<const Prepared> prepared = prepare(image, team);
  Scratch<Workspace> workspaces(team);
  const Index count = output.shape.slices;
  const Index most =
      divide_up(team.size() * batch_pixels_a_thread, output.shape.rows * output.shape.columns);
  for (Index done = 0; done < count; done += most) {
    const Index size = std::min(most, count - done);
    Batch(*this, *prepared, image, first + done, size, team, share * size / count)
        .denoise(slices_of(output, done, size), workspaces, team);
  }
}

}  // namespace fdsc::detail
