// The dictionary file; docs/dictionary-format.md describes it.
#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <memory>
#include <random>
#include <system_error>

#include "dictionary/data.hpp"
#include "fdsc/dictionary.hpp"
#include "fdsc/errors.hpp"
#include "support/matrix.hpp"
#include "system/files.hpp"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the file is little-endian");

namespace fdsc {
namespace {

using namespace detail;
using Bytes = std::vector<std::uint8_t>;

constexpr std::array<char, 8> magic{'F', 'D', 'S', 'C', 'D', 'I', 'C', 'T'};
constexpr std::size_t largest_file = std::size_t{600} << 20;  // above any valid dictionary
constexpr Index most_groups = 256;

/// The CRC-32 of zlib and PNG, eight bytes at a time.
std::uint32_t checksum(const std::uint8_t* bytes, std::size_t size) {
  static const auto tables = [] {
    std::array<std::array<std::uint32_t, 256>, 8> result{};
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      std::uint32_t value = byte;
      for (auto& table : result) {
        for (int bit = 0; bit < 8; ++bit) value = (value >> 1) ^ ((value & 1) * 0xEDB88320U);
        table[byte] = value;
      }
    }
    return result;
  }();
  std::uint32_t crc = ~0U;
  for (; size >= 8; size -= 8, bytes += 8) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes, 8);
    word ^= crc;
    crc = 0;
    for (int i = 0; i < 8; ++i) crc ^= tables[7 - i][(word >> 8 * i) & 0xFF];
  }
  for (; size > 0; --size) crc = (crc >> 8) ^ tables[0][(crc ^ *bytes++) & 0xFF];
  return ~crc;
}

void expect(bool condition, const std::string& fault) {
  if (!condition) throw FormatError("damaged dictionary: " + fault);
}

class Reader {
 public:
  Reader(const std::uint8_t* bytes, std::size_t size) : bytes_(bytes), left_(size) {}

  template <class T>
  std::vector<T> values(Index count) {
    const std::size_t size = count * sizeof(T);
    expect(size <= left_, "it is shorter than its header says");
    std::vector<T> result(count);
    std::memcpy(result.data(), bytes_, size);
    bytes_ += size;
    left_ -= size;
    return result;
  }

  Index number(const char* name, Index lowest, Index highest) {
    const Index value = values<std::uint32_t>(1)[0];
    expect(value >= lowest && value <= highest, name + (" is " + std::to_string(value)));
    return value;
  }

  std::vector<float> floats(const char* name, Index count, float lowest, float highest) {
    std::vector<float> result = values<float>(count);
    const auto in_range = [=](float value) { return value >= lowest && value <= highest; };
    expect(std::all_of(result.begin(), result.end(), in_range),
           name + std::string(" out of range"));
    return result;
  }

  bool at_end() const { return left_ == 0; }

 private:
  const std::uint8_t* bytes_;
  std::size_t left_;
};

template <class T>
void expect_unit_rows(const std::vector<T>& values, Index length, double unit) {
  for (Index first = 0; first < count_of(values); first += length) {
    double energy = 0;
    for (Index i = first; i < first + length; ++i) energy += 1.0 * values[i] * values[i];
    if (std::abs(energy / (unit * unit) - 1) > 0.01) expect(false, "an atom is not of unit length");
  }
}

Mixture read_mixture(Reader& reader) {
  Mixture mixture;
  mixture.side = reader.number("a group's patch size", 8, largest_patch);
  const Index length = mixture.side * mixture.side;
  const Index groups = reader.number("the group count", 1, most_groups);
  mixture.rank = reader.number("a group's rank", kernels::width, length);
  mixture.weights = reader.floats("a group's weight is", groups, 1e-12F, 1);
  mixture.variances = reader.floats("a variance is", groups * mixture.rank, 1e-12F, 2);
  mixture.atoms = reader.values<std::int16_t>(groups * mixture.rank * length);
  expect_unit_rows(mixture.atoms, length, Mixture::unit);
  return mixture;
}

template <class Values>
void append(Bytes& bytes, const Values& values) {
  const auto* first = reinterpret_cast<const std::uint8_t*>(values.data());
  bytes.insert(bytes.end(), first, first + values.size() * sizeof(values[0]));
}

void append_numbers(Bytes& bytes, std::initializer_list<Index> numbers) {
  append(bytes, std::vector<std::uint32_t>(numbers.begin(), numbers.end()));
}

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

[[noreturn]] void fail(const std::string& path, int error) {
  throw FileError(path + ": " + std::generic_category().message(error), error);
}

bool has_magic(const void* bytes, std::size_t size) {
  return size >= magic.size() && std::memcmp(bytes, magic.data(), magic.size()) == 0;
}

}  // namespace

Dictionary Dictionary::from_bytes(const void* bytes, std::size_t size) {
  if (bytes == nullptr || !has_magic(bytes, size)) throw FormatError("not an fdsc dictionary");
  const auto* first = static_cast<const std::uint8_t*>(bytes);
  expect(size >= magic.size() + 8, "it is cut short");
  Reader reader(first + magic.size(), size - magic.size() - 4);
  const Index version = reader.number("the format version", 1, UINT32_MAX);
  if (version > format_version) {
    throw FormatError("dictionary of format version " + std::to_string(version) +
                      " needs a newer fdsc; this one reads version " +
                      std::to_string(format_version));
  }
  const std::uint32_t stored = Reader(first + size - 4, 4).values<std::uint32_t>(1)[0];
  expect(stored == checksum(first, size - 4), "the checksum does not match");

  DictionaryData data;
  data.patch_size = reader.number("the patch size", smallest_patch, largest_patch);
  const Index length = data.patch_size * data.patch_size;
  const Index atoms = reader.number("the atom count", 1, most_atoms);
  data.mid = reader.floats("an atom's value is", atoms * length, -2, 2);
  data.high = reader.floats("an atom's value is", atoms * length, -1e6F, 1e6F);
  expect_unit_rows(data.mid, length, 1);
  for (Mixture& mixture : data.mixtures) mixture = read_mixture(reader);
  expect(reader.at_end(), "it is longer than its header says");
  return Dictionary(std::move(data));
}

Bytes Dictionary::to_bytes() const {
  Bytes bytes(magic.begin(), magic.end());
  append_numbers(bytes, {format_version, data_->patch_size, data_->atom_count()});
  append(bytes, data_->mid);
  append(bytes, data_->high);
  for (const Mixture& mixture : data_->mixtures) {
    append_numbers(bytes, {mixture.side, mixture.groups(), mixture.rank});
    append(bytes, mixture.weights);
    append(bytes, mixture.variances);
    append(bytes, mixture.atoms);
  }
  append_numbers(bytes, {checksum(bytes.data(), bytes.size())});
  return bytes;
}

Dictionary Dictionary::load(const std::string& path) {
  const File file(system::open_to_read(path), std::fclose);
  if (!file) fail(path, errno);
  constexpr std::size_t chunk = 1 << 20;
  Bytes bytes;
  // A large file that is no dictionary is not read to its end.
  do {
    const std::size_t before = bytes.size();
    bytes.resize(before + chunk);
    bytes.resize(before + std::fread(bytes.data() + before, 1, chunk, file.get()));
    if (std::ferror(file.get()) != 0) fail(path, errno);
  } while (std::feof(file.get()) == 0 && has_magic(bytes.data(), bytes.size()) &&
           bytes.size() < largest_file);
  try {
    return from_bytes(bytes.data(), bytes.size());
  } catch (const FormatError& error) {
    throw FormatError(path + ": " + error.what());
  }
}

void Dictionary::save(const std::string& path) const {
  const Bytes bytes = to_bytes();
  const std::string partial = path + "." + std::to_string(std::random_device()()) + ".partial";
  File file(system::create_new(partial), std::fclose);
  if (!file) fail(path, errno);
  // Windows renames and removes only what is closed.
  if (std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size() ||
      std::fflush(file.get()) != 0 || !system::sync(file.get()) ||
      std::fclose(file.release()) != 0 || !system::rename_over(partial, path)) {
    const int error = errno;
    file.reset();
    system::remove_file(partial);
    fail(path, error);
  }
}

}  // namespace fdsc
