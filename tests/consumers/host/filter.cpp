// filter ROWS COLUMNS: as ../filter.c, but through an Eigen matrix.
#include <Eigen/Eigenvalues>
#include <cmath>
#include <fdsc/fdsc.hpp>
#include <iostream>
#include <string>

namespace {

/// Instantiates what fdsc does, so that the linker has this program's copies to choose from.
bool own_code_works() {
  Eigen::MatrixXf matrix = Eigen::MatrixXf::Ones(40, 40);
  matrix.diagonal().array() += 1;
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXf> solver(matrix);
  const float largest = solver.eigenvalues()[39];
  return std::isfinite(largest) && !std::isnan(largest) && std::abs(largest - 41) < 1e-3F;
}

bool errors_keep_their_type() {
  try {
    fdsc::Dictionary::from_bytes("junk", 4);
  } catch (const fdsc::FormatError&) {
    return true;
  }
  return false;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3 || !own_code_works() || !errors_keep_their_type()) return 1;
  // Eigen's matrices are column-major, so the image's rows are its columns.
  Eigen::MatrixXf pixels(std::stol(argv[2]), std::stol(argv[1]));
  auto* bytes = reinterpret_cast<char*>(pixels.data());
  const auto size = pixels.size() * std::streamsize{sizeof(float)};
  std::cin.read(bytes, size);
  const fdsc::View image(pixels.data(), {pixels.cols(), pixels.rows()});
  fdsc::denoise(image, image);
  std::cout.write(bytes, size);
}
