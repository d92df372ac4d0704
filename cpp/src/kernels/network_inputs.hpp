#pragma once

#include "kernels/kernels.hpp"

namespace fdsc::kernels::FDSC_LEVEL {

void split_network_bands(const BandPlanes& planes);
void compare_slices(const NeighbourPlanes& planes);
void encode_level_input(const LevelInput& block);
void encode_remover_input(const RemoverInput& input);

}  // namespace fdsc::kernels::FDSC_LEVEL
