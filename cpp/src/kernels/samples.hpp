// Between the caller's samples and the floats that the steps work on.
#pragma once

#include <type_traits>

#include "kernels/simd.hpp"

namespace fdsc::kernels::FDSC_LEVEL {

template <class Visit>
inline void with_samples(SampleRow row, Visit visit) {
  switch (row.type) {
    case SampleType::float32:
      return visit(static_cast<float*>(row.data));
    case SampleType::float64:
      return visit(static_cast<double*>(row.data));
    case SampleType::int16:
      return visit(static_cast<std::int16_t*>(row.data));
    case SampleType::uint16:
      return visit(static_cast<std::uint16_t*>(row.data));
    case SampleType::uint8:
      return visit(static_cast<std::uint8_t*>(row.data));
  }
}

/// A number that the compiler knows.
template <Index Value>
struct Constant {
  constexpr operator Index() const { return Value; }
};

using Contiguous = Constant<1>;

template <class Sample>
using Arithmetic = std::conditional_t<std::is_same_v<Sample, double>, double, float>;

template <class Sample, class Stride>
inline bool load_samples(const Sample* from, Stride stride, Index count, const Units& units,
                         float* __restrict out) {
  const double offset = units.offset;
  const double scale = units.scale;
  const float limit = units.limit;
  const auto convert = [&](Index first, auto size) {
    int missing = 0;
    for (Index i = first; i < first + size; ++i) {
      const auto value = static_cast<float>((from[i * stride] - offset) * scale);
      const bool present = __builtin_fabsf(value) <= limit;
      missing |= present ? 0 : 1;
      out[i] = present ? value : __builtin_nanf("");
    }
    return missing;
  };
  if (count < width) return convert(0, count) == 0;
  // The last samples go as a whole vector too, which overlaps the one before it.
  return (convert(0, count / width * width) | convert(count - width, Constant<width>{})) == 0;
}

inline bool load_row(SampleRow from, Index count, const Units& units, float* out) {
  bool whole = true;
  with_samples(from, [&](auto* samples) {
    whole = from.stride == 1 ? load_samples(samples, Contiguous{}, count, units, out)
                             : load_samples(samples, from.stride, count, units, out);
  });
  return whole;
}

template <class Sample, class Real>
inline Sample to_sample(Real value) {
  if constexpr (std::is_floating_point_v<Sample>) {
    return static_cast<Sample>(value);
  } else {
    constexpr Real lowest = std::is_signed_v<Sample> ? -32768 : 0;
    constexpr Real highest = lowest + (1 << 8 * sizeof(Sample)) - 1;
    const Real clamped = smaller(larger(value, lowest), highest);  // NaN becomes the lowest
    return static_cast<Sample>(static_cast<int>(clamped + (clamped < 0 ? Real(-0.5) : Real(0.5))));
  }
}

template <class In, class Out, class Stride>
inline void store_samples(const In* from, Stride from_stride, const float* change, double scale,
                          Index count, Out* to, Stride to_stride) {
  for (Index i = 0; i < count; ++i) {
    const Arithmetic<In> value = from[i * from_stride];
    const auto changed = static_cast<Arithmetic<In>>(value + change[i] * scale);
    to[i * to_stride] = to_sample<Out>(change[i] == 0 ? value : changed);
  }
}

inline void store_row(SampleRow from, const float* change, double scale, Index count,
                      SampleRow to) {
  with_samples(to, [&](auto* out) {
    using Out = std::remove_pointer_t<decltype(out)>;
    if (from.data == nullptr) {
      const auto write = [&, factor = static_cast<Arithmetic<Out>>(scale)](auto stride) {
        for (Index i = 0; i < count; ++i) out[i * stride] = to_sample<Out>(change[i] * factor);
      };
      return to.stride == 1 ? write(Contiguous{}) : write(to.stride);
    }
    with_samples(from, [&](auto* in) {
      if (from.stride == 1 && to.stride == 1) {
        store_samples(in, Contiguous{}, change, scale, count, out, Contiguous{});
      } else {
        store_samples(in, from.stride, change, scale, count, out, to.stride);
      }
    });
  });
}

}  // namespace fdsc::kernels::FDSC_LEVEL
