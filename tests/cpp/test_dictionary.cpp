// Building, saving and reading dictionaries.
#include <cerrno>
#include <fstream>

#include "check.hpp"
#include "dictionary_file.hpp"
#include "images.hpp"
#include "scratch.hpp"

using fdsc::Dictionary;
using fdsc::FormatError;

namespace {

Dictionary read(const Bytes& bytes) { return Dictionary::from_bytes(bytes.data(), bytes.size()); }

}  // namespace

TEST(slow_build_from_mixed_references) {
  const Stack<float> first = phantom({30, 26}, 2);
  const Stack<std::int16_t> second(phantom({2, 16, 20}, 2));
  const Dictionary dictionary = Dictionary::build({first.view(), second.view()}, {5, 0.98, 100, 7});
  CHECK(dictionary.patch_size() == 5 && dictionary.atom_count() == 100);
  for (const fdsc::Method method : {fdsc::Method::grouped, fdsc::Method::fdsc2}) {
    const fdsc::Denoiser denoiser(read(dictionary.to_bytes()),
                                  white_noise(fdsc::Preset::fast, method));
    CHECK(rms_difference(denoised(phantom(), denoiser), phantom({45, 59}, 0)) < 0.8 * sigma);
  }
}

TEST(a_build_refuses_what_it_cannot_use_and_can_be_cancelled) {
  const Stack<float> image = phantom();
  const Stack<float> flat(image.shape, 5);
  using fdsc::InvalidArgument;
  CHECK_THROWS(InvalidArgument, "empty", Dictionary::build({}));
  CHECK_THROWS(InvalidArgument, "no usable patch", Dictionary::build({flat.view()}));
  CHECK_THROWS(InvalidArgument, "patch_size", Dictionary::build({image.view()}, {17}));
  CHECK_THROWS(InvalidArgument, "similarity", Dictionary::build({image.view()}, {5, 0}));
  CHECK_THROWS(InvalidArgument, "max_atoms", Dictionary::build({image.view()}, {5, 0.9, 0}));
  const fdsc::Execution stop{0, [](double done) { return done < 0.1; }};
  CHECK_THROWS(fdsc::Cancelled, "", Dictionary::build({image.view()}, {}, stop));
}

TEST(saving_replaces_the_file_and_leaves_no_other) {
  const Scratch scratch;
  const Bytes bytes = sealed(unusual_dictionary(0));
  Dictionary::builtin().save(scratch / "a.fdsc");
  read(bytes).save(scratch / "a.fdsc");
  CHECK(Dictionary::load(scratch / "a.fdsc").to_bytes() == bytes);
  std::filesystem::create_directory(scratch / "folder");
  CHECK_THROWS(fdsc::FileError, "folder", read(bytes).save(scratch / "folder"));
  CHECK(scratch.file_count() == 2);
}

TEST(a_file_may_have_a_name_in_any_script) {
  const Scratch scratch;
  const std::string path = scratch / "l\xC3\xA9ger \xE8\x82\x9D.fdsc";
  const Bytes bytes = sealed(unusual_dictionary(0));
  read(bytes).save(path);
  CHECK(std::filesystem::file_size(std::filesystem::u8path(path)) == bytes.size());
  CHECK(Dictionary::load(path).to_bytes() == bytes);
}

TEST(a_missing_or_foreign_file_is_named) {
  const Scratch scratch;
  int error_number = 0;
  try {
    Dictionary::load(scratch / "absent.fdsc");
  } catch (const fdsc::FileError& error) {
    error_number = error.error_number();
  }
  CHECK(error_number == ENOENT);
  std::ofstream(scratch / "notes.txt") << "something else";
  CHECK_THROWS(FormatError, "notes.txt: not an fdsc", Dictionary::load(scratch / "notes.txt"));
}

TEST(damage_is_refused_even_under_a_right_checksum) {
  const Bytes body = unusual_dictionary(0);
  const auto with = [&](std::size_t offset, auto value) {
    Bytes bytes = body;
    std::memcpy(&bytes[offset], &value, sizeof value);
    return sealed(bytes);
  };
  CHECK_THROWS(FormatError, "newer", read(with(8, 2)));
  CHECK_THROWS(FormatError, "patch size", read(with(12, 0)));
  CHECK_THROWS(FormatError, "atom count", read(with(16, -1)));
  CHECK_THROWS(FormatError, "shorter", read(with(16, 200000)));
  CHECK_THROWS(FormatError, "out of range", read(with(20, NAN)));
  CHECK_THROWS(FormatError, "unit length", read(with(20, 1.5F)));
  CHECK_THROWS(FormatError, "longer", read(sealed(sealed(body))));
  for (std::size_t size = 0; size < body.size(); size += 1 + size / 8) {
    CHECK_THROWS(FormatError, "", read(sealed({body.data(), body.data() + size})));
    Bytes flipped = sealed(body);
    flipped[size] ^= 4;
    CHECK_THROWS(FormatError, "", read(flipped));
  }
}

TEST(any_valid_dictionary_gives_finite_pixels) {
  const Stack<float> image = phantom({12, 20});
  for (unsigned seed = 0; seed < 12; ++seed) {
    const auto method = seed % 4 == 0 ? fdsc::Method::fdsc2 : fdsc::Method::grouped;
    const fdsc::Denoiser denoiser(read(sealed(unusual_dictionary(seed))),
                                  white_noise(static_cast<fdsc::Preset>(seed % 3), method));
    CHECK(std::isfinite(rms_difference(denoised(image, denoiser), image)));
  }
}
