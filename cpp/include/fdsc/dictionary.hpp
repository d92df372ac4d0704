#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "fdsc/execution.hpp"
#include "fdsc/view.hpp"

namespace fdsc {

namespace detail {
struct DictionaryData;
}

struct BuildOptions {
  /// The side of an atom in pixels, from 3 to 16.
  int patch_size = 11;
  /// The paper's epsilon: no two atoms' mid parts have a dot product this large.
  double similarity = 0.99;
  /// From 1 to 262,144.
  int max_atoms = 8192;
  std::uint64_t seed = 0;
};

/// Atom pairs for FD-SC2, and groups for the grouped coder. Immutable and cheap to copy.
class FDSC_EXPORT Dictionary {
 public:
  /// The version that to_bytes() and save() write.
  static constexpr int format_version = 1;

  /// Made from procedural phantoms; it holds no patient's data.
  static Dictionary builtin();
  /// From normal-dose images, whose shapes may differ.
  static Dictionary build(const std::vector<Image>& references, const BuildOptions& options = {},
                          const Execution& execution = {});
  /// Which of that many slices build() reads: at most 64, evenly spread.
  static std::vector<Index> reference_sample(Index slices);
  /// On Windows, paths are UTF-8.
  static Dictionary load(const std::string& path);
  static Dictionary from_bytes(const void* bytes, std::size_t size);

  /// Replaces `path` atomically.
  void save(const std::string& path) const;
  std::vector<std::uint8_t> to_bytes() const;

  int patch_size() const;
  int atom_count() const;
  int group_count() const;
  /// atom_count() rows of patch_size()^2 values, valid while a copy of this dictionary lives.
  const float* mid() const;
  const float* high() const;

 private:
  friend class Denoiser;
  explicit Dictionary(detail::DictionaryData data);
  std::shared_ptr<const detail::DictionaryData> data_;
};

}  // namespace fdsc
