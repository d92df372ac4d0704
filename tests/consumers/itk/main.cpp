// An ITK volume, sliced across z or y, must get the pixels that a plain array of those slices gets.
#include <itkImage.h>

#include <fdsc/fdsc.hpp>
#include <random>
#include <vector>

using Volume = itk::Image<float, 3>;

void denoise_volume(Volume& volume, const fdsc::Denoiser& denoiser, unsigned axis);

namespace {

bool matches_plain_array(unsigned axis) {
  const fdsc::Shape shape{4, 50, 60};
  std::vector<float> plain(shape.slices * shape.rows * shape.columns);
  std::mt19937 random(0);
  std::normal_distribution<float> water(0.02F, 0.001F);
  for (float& value : plain) value = water(random);

  const auto in_itk_order = [&](auto triple) {
    if (axis == 1) std::swap(triple[1], triple[2]);
    return triple;
  };
  const Volume::IndexType start{{5, -3, 7}};
  const auto index_of = [&](long i) {
    return start + in_itk_order(Volume::OffsetType{{i % 60, i / 60 % 50, i / 3000}});
  };
  const auto volume = Volume::New();
  volume->SetRegions({start, in_itk_order(Volume::SizeType{{60, 50, 4}})});
  volume->SetSpacing(in_itk_order(std::array{5.0, 5.0, 1.0}).data());
  volume->Allocate();
  for (std::size_t i = 0; i < plain.size(); ++i) volume->SetPixel(index_of(i), plain[i]);

  fdsc::Options options;
  options.preset = fdsc::Preset::best;  // it alone uses the spacing
  const fdsc::Denoiser denoiser(options);
  denoise_volume(*volume, denoiser, axis);

  const fdsc::View view(plain.data(), shape);
  fdsc::Image image(view);
  image.slice_spacing = 1;
  image.pixel_spacing = 5;
  const float before = plain[1000];
  denoiser(image, view);
  for (std::size_t i = 0; i < plain.size(); ++i) {
    if (volume->GetPixel(index_of(i)) != plain[i]) return false;
  }
  return plain[1000] != before;
}

}  // namespace

int main() { return matches_plain_array(2) && matches_plain_array(1) ? 0 : 1; }
