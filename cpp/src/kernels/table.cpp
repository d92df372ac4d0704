// Compiled once for each instruction set, into the namespace that FDSC_LEVEL names.
#include "kernels/convolution.hpp"
#include "kernels/filters.hpp"
#include "kernels/neighbours.hpp"
#include "kernels/network_inputs.hpp"
#include "kernels/network_outputs.hpp"
#include "kernels/orthonormal.hpp"
#include "kernels/patches.hpp"
#include "kernels/product.hpp"
#include "kernels/pursuit.hpp"
#include "kernels/samples.hpp"

namespace fdsc::kernels::FDSC_LEVEL {

extern const Table table;
const Table table{FDSC_LEVEL_NAME,
                  load_row,
                  store_row,
                  split_bands,
                  split_network_bands,
                  compare_slices,
                  convolve,
                  encode_level_input,
                  encode_remover_input,
                  decode_remover_output,
                  multiply<float>,
                  multiply<double>,
                  orthonormalise,
                  gather_patch,
                  add_patch,
                  energy,
                  score_groups,
                  shrink,
                  near_boxes,
                  any_near,
                  screen_group,
                  pursue<float>,
                  pursue<double>};

}  // namespace fdsc::kernels::FDSC_LEVEL
