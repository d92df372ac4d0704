// The single steps of FD-SC2. A matrix is a view of one slice, with a vector in each row.
#pragma once

#include <cstdint>
#include <vector>

#include "fdsc/execution.hpp"
#include "fdsc/view.hpp"

namespace fdsc {

/// Writes 1 where the denoiser finds image data, and 0 where it finds padding.
FDSC_EXPORT void find_data(const Image& image, View mask, const Execution& execution = {});

/// Splits each slice into three bands that sum to it. Borders mirror, edge pixel included.
/// Non-finite pixels do not spread, and are NaN in each band.
FDSC_EXPORT void decompose(ConstView image, View low, View mid, View high,
                           const Execution& execution = {});

/// Takes unit rows in order, and keeps one if its dot product with every kept one is below
/// `similarity`. Returns the kept rows' indices.
FDSC_EXPORT std::vector<Index> prune(ConstView vectors, double similarity = 0.99,
                                     const Execution& execution = {});

/// When pursuit stops. Give either or both.
struct StoppingRule {
  /// The bound on the squared residual: one for all signals, or one for each.
  std::vector<double> tolerances;
  /// 0 for no limit.
  Index max_nonzero = 0;
};

/// Compressed sparse rows: signal i owns the entries from offsets[i] to offsets[i + 1].
struct SparseCodes {
  std::vector<std::int64_t> offsets;
  std::vector<std::int32_t> atoms;
  std::vector<double> coefficients;
};

/// Orthogonal matching pursuit; in double precision if either matrix is float64. Atoms may have any
/// length, and compete as unit vectors. It also stops when no atom can reduce the residual.
FDSC_EXPORT SparseCodes pursuit(ConstView atoms, ConstView signals, const StoppingRule& rule,
                                const Execution& execution = {});

/// (eta * image + the sum of the patches over a pixel) / (eta + their count), from a square patch
/// at every position inside one slice, in row order.
FDSC_EXPORT void compose(ConstView patches, ConstView image, double eta, View output,
                         const Execution& execution = {});

}  // namespace fdsc
