// The hot loops, as a table of functions for each instruction set.
//
// This header is compiled with vector flags, so it holds plain data only: the linker could pick
// the AVX-512 copy of an inline function for every caller.
#pragma once

#include <cstdint>

#include "fdsc/view.hpp"

namespace fdsc::kernels {

/// Floats in the widest vector. Rows are padded to it, so one layout serves every level.
constexpr Index width = 16;

/// Pixels that the two 7-tap filters read beyond the bands.
constexpr Index band_halo = 6;

/// A row of the caller's samples.
struct SampleRow {
  void* data;
  SampleType type;
  Index stride;
};

/// The steps work on (sample - offset) * scale.
struct Units {
  double offset;
  double scale;
  float limit;
};

/// Planes that share a stride. Rows are read and written in whole vectors.
struct BandPlanes {
  const float* image;  // has band_halo pixels on every side
  float* smooth;       // scratch, as large as the image
  float* low;
  float* mid;
  float* high;
  float* detail;  // mid + high
  Index stride;
  Index rows;
  Index columns;
};

constexpr Index block_size = 8;

/// Means and extremes over one block of the bands.
struct BlockMoments {
  float low;
  float mid_energy;
  float high_energy;
  float high_magnitude;  // the geometric mean, to a few per cent
  float flat_share;      // pixels equal to their diagonal neighbour
  // The structure tensor of the high band: across^2 + down^2, across^2 - down^2, 2 across down.
  float gradient_energy;
  float gradient_cos;
  float gradient_sin;
  // Of the image.
  float lowest;
  float highest;
  float variance;
};

/// out[i] = rows[i] * right. `columns` is a multiple of 64 bytes.
template <class Real>
struct Product {
  const Real* const* rows;
  Index count;
  Index depth;
  const Real* right;
  Index right_stride;
  Index columns;
  Real* out;
  Index out_stride;
};

/// Each group is tried at this many amplitudes.
constexpr Index scale_count = 8;

/// The likelihood tables of `width` groups, which lie side by side in a vector.
struct GroupScores {
  const float* gains;    // [rank][scale][group]
  const float* offsets;  // [scale][group]
  Index rank;
  std::int32_t first_group;
};

struct GroupChoice {
  float score;
  std::int32_t code;  // group * scale_count + scale
};

/// Adds window * (estimate + pass * detail) to the sums. Window rows are padded with zeros.
struct PatchSum {
  const float* window;
  Index side;
  const float* detail;
  float* sums;
  Index stride;
};

/// Points are indexed by this many principal coordinates, in blocks of `width` points.
constexpr Index index_dimensions = 16;
constexpr Index box_dimensions = 8;

/// Asks whether a point that is near in the index is really too similar.
struct NearQuery {
  const float* point;
  float radius_squared;
  bool (*confirm)(const void* context, std::int32_t id);
  const void* context;
};

/// Screening scores this many atoms, for this many signals, at once.
constexpr Index screen_atoms = 64;
constexpr Index screen_signals = 6;

/// One choice of how many leading coordinates to screen.
struct ScreeningDepth {
  Index quads;                 // those coordinates, a multiple of `width`, over 4
  const std::int32_t* biases;  // cancel the 128 that makes the signal unsigned
  const float* tails;          // the length of each atom's other coordinates
  float tail_energy;           // the mean of their squares
  float quantisation_error;    // the largest length of any atom's rounding error
};

/// Unit atoms, with an 8-bit copy of their leading coordinates.
template <class Real>
struct AtomTable {
  const Real* atoms;
  Index count;
  Index padded_count;            // a multiple of screen_atoms
  Index stride;                  // the padded length of an atom or a signal
  Index quads;                   // of the deepest screening
  const std::int8_t* quantised;  // [block of screen_atoms][quad][atom][4]
  const float* steps;            // the value of one quantisation step
  const Real* energies;          // the atoms' mean square in each coordinate
  const ScreeningDepth* depths;  // shallowest first
  Index depth_count;
};

template <class Real>
struct PursuitJob {
  const Real* signals;
  const double* tolerances;
  Index count;
  Index max_nonzero;
  // Scratch for each of screen_signals slots.
  Real* reals;         // (max_nonzero + 1) * (stride + max_nonzero + 1)
  std::int32_t* ints;  // max_nonzero + quads
  float* bounds;       // padded_count + padded_count / 4
  // Receives each signal's code, in any order. Returns false to stop.
  bool (*emit)(void* context, Index signal, const std::int32_t* atoms, const Real* coefficients,
               Index count);
  void* context;
};

struct Table {
  const char* name;

  /// Writes NaN where a sample is not finite or past the limit, and returns whether none was.
  bool (*load_row)(SampleRow from, Index count, const Units& units, float* out);
  /// to = from + change * scale, rounded and clamped; a change of 0 copies. A null `from` is 0.
  void (*store_row)(SampleRow from, const float* change, double scale, Index count, SampleRow to);

  void (*split_bands)(const BandPlanes& planes);
  void (*block_moments)(const BandPlanes& planes, Index row, Index blocks, BlockMoments* out);

  void (*multiply_float)(const Product<float>& product);
  void (*multiply_double)(const Product<double>& product);
  /// Makes each row a unit vector at right angles to those before it, or zero if no more than
  /// `negligible` is left of it. `lengths` receives what was left.
  void (*orthonormalise)(float* rows, Index count, Index stride, float negligible, float* lengths);

  /// Copies a scaled patch; writes up to `width` floats past its end.
  void (*gather_patch)(const float* corner, Index stride, Index side, float scale, float* out);
  void (*add_patch)(const PatchSum& sum, Index offset, const float* estimate, float scale,
                    float pass);
  /// The sum of the squares of `count` floats, a multiple of `width`.
  float (*energy)(const float* values, Index count);
  /// Improves each patch's choice from its coefficients, laid out as [patch][rank][group].
  void (*score_groups)(const GroupScores& table, const float* coefficients, Index count,
                       GroupChoice* choices);
  /// values *= max(gains, pass) - pass.
  void (*shrink)(float* values, const float* gains, float pass, Index count);

  /// A bit for each of `width` boxes, [low, high][dimension][box], that the query's ball touches.
  unsigned (*near_boxes)(const float* boxes, const NearQuery& query);
  /// Whether any of `count` points, [block][dimension][point], is near and confirmed.
  bool (*any_near)(const float* blocks, const std::int32_t* ids, Index count,
                   const NearQuery& query);

  void (*pursue_float)(const AtomTable<float>& table, const PursuitJob<float>& job);
  void (*pursue_double)(const AtomTable<double>& table, const PursuitJob<double>& job);
};

/// The table for this CPU, or the one that FDSC_SIMD names.
const Table& active();

}  // namespace fdsc::kernels
