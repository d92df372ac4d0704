#include "pipeline/pipeline.hpp"

namespace fdsc::detail {
namespace {

/// Leaves the tile's estimate in the workspace's composition.
void code_tile(const Pipeline& pipeline, const Job& job, const Region& tile, Workspace& workspace,
               Team& team, int worker) {
  Composition& composition = workspace.composition;
  composition.begin(pipeline.layout, job.slice->shape(), tile);
  workspace.bands.split(*job.slice, composition.region());
  composition.clear(workspace.bands.planes().detail, workspace.bands.stride());
  if (workspace.bands.count_padding(tile) < tile.rows * tile.columns) {
    pipeline.coder->code(job.noise, workspace, team, worker);
  }
}

/// Writes the means of 2x2 pixels; padding in any of them makes padding.
void halve(const Slice& slice, const Region& part, const Plane& half, Buffer<float>& scratch) {
  const Index stride = 2 * part.columns;
  float* full = room(scratch, 2 * part.rows * stride);
  slice.read({2 * part.top, 2 * part.left, 2 * part.rows, stride}, full, stride);
  for (Index y = 0; y < part.rows; ++y) {
    const float* upper = full + 2 * y * stride;
    const float* lower = upper + stride;
    float* out = half[part.top + y] + part.left;
    for (Index x = 0; x < part.columns; ++x) {
      out[x] = (upper[2 * x] + lower[2 * x] + (upper[2 * x + 1] + lower[2 * x + 1])) / 4;
    }
  }
}

/// The half-size region from which add_enlarged() serves a tile.
Region halved(const Region& tile) {
  return Region{tile.top / 2, tile.left / 2, divide_up(tile.rows, 2), divide_up(tile.columns, 2)}
      .grown(1);
}

/// Adds the part of a half-size change that lies in the low band: its own smooth part, enlarged.
void add_enlarged(const Bands& change, Index y, float amount, float* row) {
  const Region& region = change.region();
  const Index other = y % 2 == 0 ? y / 2 - 1 : y / 2 + 1;
  const float* near = change.image(y / 2, region.left);
  const float* near_high = change.high(y / 2, region.left);
  const float* far = change.image(other, region.left);
  const float* far_high = change.high(other, region.left);
  std::array<float, Tiles::largest_side / 2 + 2> line;
  for (Index x = 0; x < region.columns; ++x) {
    line[x] = amount / 16 * (3 * (near[x] - near_high[x]) + (far[x] - far_high[x]));
  }
  for (Index x = 0; x < region.columns - 2; ++x) {
    row[2 * x] += 3 * line[x + 1] + line[x];
    row[2 * x + 1] += 3 * line[x + 1] + line[x + 2];
  }
}

/// What the coarse coder changes in each slice, at half size.
std::vector<Plane> coarse_changes(const Pipeline& pipeline, const std::vector<Job>& jobs,
                                  std::vector<Workspace>& workspaces, Team& team, double share) {
  const Shape full = jobs[0].slice->shape();
  const Shape shape{divide_up(full.rows, 2), divide_up(full.columns, 2)};
  std::vector<Plane> halves;
  std::vector<Plane> changes;
  std::vector<Slice> slices;
  slices.reserve(jobs.size());  // the jobs point into it
  std::vector<Job> coarse_jobs;
  for (const Job& job : jobs) {
    NoiseLevel noise = job.noise;
    noise.zoom *= 2;
    slices.emplace_back(halves.emplace_back(shape).view());
    coarse_jobs.push_back({&slices.back(), noise, changes.emplace_back(shape).sink()});
  }
  const Tiles tiles(shape);
  team.run(count_of(jobs) * tiles.count(), [&](Index task, int worker) {
    const Index job = task / tiles.count();
    halve(*jobs[job].slice, tiles[task % tiles.count()], halves[job], workspaces[worker].halving);
  });
  Pipeline coarse;
  coarse.coder = pipeline.coarse_coder;
  coarse.layout = pipeline.coarse_layout;
  coarse.run(coarse_jobs, workspaces, team, share);
  return changes;
}

}  // namespace

void Pipeline::run(const std::vector<Job>& jobs, std::vector<Workspace>& workspaces, Team& team,
                   double share) const {
  if (jobs.empty()) return;
  const double coarse_share = coarse_coder ? share / 6 : 0;
  const std::vector<Plane> coarse =
      coarse_coder ? coarse_changes(*this, jobs, workspaces, team, coarse_share)
                   : std::vector<Plane>();
  const Tiles tiles(jobs[0].slice->shape());
  const auto denoise_tile = [&](Index task, int worker) {
    const Index index = task / tiles.count();
    const Job& job = jobs[index];
    const Region tile = tiles[task % tiles.count()];
    Workspace& workspace = workspaces[worker];
    code_tile(*this, job, tile, workspace, team, worker);
    if (coarse_coder) workspace.coarse_bands.split(Slice(coarse[index].view()), halved(tile));

    std::array<float, Tiles::largest_side> change{};
    const float made = job.keeps_grain ? amount * (1 - grain) : amount;
    for (Index y = tile.top; y < tile.bottom(); ++y) {
      workspace.composition.change(y, eta, change.data());
      for (float& value : change) value *= made;
      if (coarse_coder) add_enlarged(workspace.coarse_bands, y, coarse_amount, change.data());
      workspace.bands.mark_padding(y, tile.left, tile.columns, 0, change.data());
      job.sink(y, tile.left, tile.columns, change.data());
    }
  };
  team.run(count_of(jobs) * tiles.count(), denoise_tile, share - coarse_share);
}

}  // namespace fdsc::detail
