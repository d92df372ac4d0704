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
/// The same for the networks' bands, whose wide filter has its taps two pixels apart.
constexpr Index network_band_halo = 9;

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
  const float* image;  // has a halo on every side
  float* smooth;       // scratch, as large as the image
  float* low;
  float* mid;
  float* high;
  float* detail;  // all but the low band
  float* finest;  // for the networks, which have no use for `low` and `mid`
  Index stride;
  Index rows;
  Index columns;
};

/// The networks hold 8-bit codes, in sheets of this many channels for each cell of an image.
constexpr Index sheet_channels = 16;
/// The code for 0, where values have a sign.
constexpr std::int32_t signed_zero = 128;
/// A convolution runs on to a multiple of this many cells.
constexpr Index cells_at_once = 16;

/// One row of one sheet of a layer's output. Sums are exact, so every level gives the same codes.
struct Convolution {
  const std::uint8_t* input;  // the first output's first tap
  Index input_row;            // bytes between rows
  Index input_sheet;
  Index sheets;
  Index kernel;  // 1, 2 or 3 taps a side
  Index stride;  // 2 only with a kernel of 2
  /// [four inputs][tap][output][input]. Over all taps, a pair of inputs sums within 16 bits.
  const std::int8_t* weights;
  const std::int32_t* biases;
  const float* scales;
  Index count;
  /// Either `reals` receives (sum + bias) * scale, or `codes` does, rounded, plus `skip` or `zero`.
  float* reals;
  std::uint8_t* codes;
  const std::uint8_t* skip;
  Index step;  // bytes between the cells of `codes`, and of `skip`
  std::int32_t zero;
};

/// The level network reads squares of this many pixels a side.
constexpr Index level_block = 32;

/// Planes that share a stride. A cell is 2x2 pixels.
struct LevelInput {
  const float* finest;
  const float* high;
  const float* detail;
  Index stride;
  float scale;  // the mean magnitude of `high`
  std::uint8_t* cells;
  Index cell_row;  // bytes between rows
};

constexpr Index neighbour_halo = 3;

/// The planes hold the two slices before `image` and the two after it, and all have a halo. They
/// become the image less: the slice before; the slice after; the cubic through all four, blurred;
/// and that cubic as it is. In a smooth volume, the last two are nearly pure noise.
struct NeighbourPlanes {
  const float* image;
  float* planes[4];
  bool is_present[4];
  Index stride;
  Index rows;
  Index columns;
};

/// Two rows of pixels, which make one row of the remover's cells.
struct RemoverInput {
  struct Row {
    const float* finest;
    const float* high;
    const float* detail;
    const float* across[4];  // what NeighbourPlanes gives; null for a slice by itself
    const float* sigma;
  };
  Row rows[2];
  const std::uint32_t* textures;  // four codes for each cell
  Index columns;                  // read and written up to a multiple of `width`
  std::uint8_t* sheets[2];
};

/// One row of cells. Adds `share` of the noise that the outputs make of the inputs, to two rows.
struct RemoverOutput {
  const float* outputs;
  const std::uint8_t* sheets[2];
  Index cells;
  const float* sigma;
  float share;
  float* noise;
  Index stride;  // of the last two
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

/// Screening stores atoms in blocks of the first number, and pads their count to the second.
constexpr Index screen_block = 64;
constexpr Index screen_atoms = 256;
/// The signals that share a pass over the atoms, and the most that a job works on at a time.
constexpr Index screen_signals = 6;
constexpr Index most_slots = 24;
/// The levels in a tail of length 1.
constexpr Index tail_levels = 255;

/// One choice of how many leading coordinates to screen.
struct ScreeningDepth {
  Index coordinates;  // a multiple of 4
  /// With g as Table::screen_group: [block][coordinate / g][atom % g][atom / g][coordinate % g].
  const std::uint8_t* levels;  // 128 stands for 0
  Index stored_coordinates;
  Index span;  // the coordinates that one 16-bit sum takes in: at most 128, and whole vectors
  Index padded_count;
  const std::uint8_t* tails;  // the length of each atom's other coordinates, rounded up
  float tail_energy;          // the mean of their squares
  float quantisation_error;   // the largest length of any atom's rounding error
  float longest_span;         // of any atom, in levels
  Index closer;  // the depth of the second bound, whose coordinates are a multiple of `width`
};

/// Unit atoms, with an 8-bit copy of their leading coordinates.
template <class Real>
struct AtomTable {
  const Real* atoms;
  Index count;
  Index stride;                  // the padded length of an atom or a signal
  float levels_per_unit;         // of that copy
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
  Index slots;
  // Scratch.
  Real* reals;           // for each slot, (max_nonzero + 1) * (stride + max_nonzero + 1)
  std::int32_t* chosen;  // for each slot, max_nonzero
  std::int32_t* heads;   // for each of screen_signals, 2 * stride
  std::uint8_t* bounds;  // for each of screen_signals, padded_count
  std::int32_t* listed;  // padded_count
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
  void (*split_network_bands)(const BandPlanes& planes);
  void (*compare_slices)(const NeighbourPlanes& planes);

  void (*convolve)(const Convolution& row);
  void (*encode_level_input)(const LevelInput& block);
  void (*encode_remover_input)(const RemoverInput& input);
  void (*decode_remover_output)(const RemoverOutput& output);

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

  /// The coordinates that screening wants side by side.
  Index screen_group;
  void (*pursue_float)(const AtomTable<float>& table, const PursuitJob<float>& job);
  void (*pursue_double)(const AtomTable<double>& table, const PursuitJob<double>& job);
};

/// The table for this CPU, or the one that FDSC_SIMD names.
const Table& active();

}  // namespace fdsc::kernels
