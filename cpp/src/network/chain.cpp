#include "network/chain.hpp"

namespace fdsc::detail {
namespace {

using kernels::sheet_channels;

Index stride_of(const Layer& layer) { return layer.resize < 0 ? 2 : 1; }
Index taps_before(const Layer& layer) { return (layer.kernel - 1) / 2; }
std::uint8_t zero_of(const Layer& layer) { return layer.rectified ? 0 : kernels::signed_zero; }

/// The convolution at each position of `places`, for one sheet of the layer's weights.
kernels::Convolution convolution(const Layer& layer, Index sheet, const Sheets& input,
                                 const Region& places, Index y) {
  const Index first = sheet * sheet_channels;
  const Index stride = stride_of(layer);
  kernels::Convolution row{};
  row.input =
      input.at(0, stride * y - taps_before(layer), stride * places.left - taps_before(layer));
  row.input_row = input.row_step();
  row.input_sheet = input.sheet_step();
  row.sheets = input.count();
  row.kernel = layer.kernel;
  row.stride = stride;
  row.weights = &layer.weights[first * layer.inputs * layer.kernel * layer.kernel];
  row.biases = &layer.biases[first];
  row.scales = &layer.scales[first];
  row.count = places.columns;
  row.zero = zero_of(layer);
  return row;
}

void apply(const Layer& layer, const Sheets& input, const Sheets* skip, const Region& computed,
           Sheets& output) {
  const auto convolve = kernels::active().convolve;
  const Index spread = layer.resize > 0 ? 2 : 1;
  const Region places = spread == 2 ? computed.halved() : computed;
  for (Index y = places.top; y < places.bottom(); ++y) {
    for (Index sheet = 0; sheet < spread * spread * output.count(); ++sheet) {
      const Index corner = sheet / output.count();
      const Index row = spread * y + corner / 2;
      const Index column = computed.left + corner % 2;
      kernels::Convolution job = convolution(layer, sheet, input, places, y);
      job.codes = output.at(sheet % output.count(), row, column);
      job.skip = skip != nullptr ? skip->at(sheet % output.count(), row, column) : nullptr;
      job.step = spread * sheet_channels;
      convolve(job);
    }
  }
}

}  // namespace

Chain::Chain(std::vector<Layer> layers) : layers_(std::move(layers)) {
  const Index count = count_of(layers_);
  std::vector<Index> busy_until;
  for (Index i = 0; i < count; ++i) {
    Index last_use = i + 1;
    for (Index j = i + 1; j < count; ++j) last_use = j - layers_[j].skip == i ? j : last_use;
    const auto is_free = [i](Index until) { return until < i; };
    slots_.push_back(std::find_if(busy_until.begin(), busy_until.end(), is_free) -
                     busy_until.begin());
    room(busy_until, slots_[i] + 1)[slots_[i]] = last_use;
    granule_ *= stride_of(layers_[i]);
  }
}

std::vector<Chain::Extent> Chain::extents(Shape image, const Region& wanted) const {
  std::vector<Extent> all{{image, {}, {}}};
  for (const Layer& layer : layers_) {
    const Index up = layer.resize > 0 ? 2 : 1;
    image = {image.rows * up / stride_of(layer), image.columns * up / stride_of(layer)};
    all.push_back({image, {}, {}});
  }
  // Backwards. What a skip reads lies within what the layers that it passes over need.
  Region needed = wanted;
  for (Index i = count_of(layers_); i > 0; --i) {
    const Layer& layer = layers_[i - 1];
    Extent& extent = all[i];
    extent.computed = needed.within(extent.image);
    extent.stored = needed;
    Region places = extent.computed;
    if (layer.resize > 0) {
      places = places.halved();
      extent.computed = places.doubled();
      extent.stored = extent.computed.grown(1);
    }
    const Index stride = stride_of(layer);
    needed = {stride * places.top - taps_before(layer), stride * places.left - taps_before(layer),
              stride * (places.rows - 1) + layer.kernel,
              stride * (places.columns - 1) + layer.kernel};
  }
  all[0].computed = needed.within(all[0].image);
  all[0].stored = needed;
  return all;
}

Region Chain::begin(Shape image, const Region& wanted, ChainMemory& memory) const {
  const Extent input = extents(image, wanted)[0];
  memory.input.lay_out(input.stored, layers_[0].inputs);
  return input.computed;
}

void Chain::run(Shape image, const Region& wanted, ChainMemory& memory, const Sink& sink) const {
  const std::vector<Extent> all = extents(image, wanted);
  Sheets* outputs = room(memory.outputs, *std::max_element(slots_.begin(), slots_.end()) + 1);
  memory.input.frame(image, kernels::signed_zero);
  const Sheets* input = &memory.input;
  for (Index i = 0; i + 1 < count_of(layers_); ++i) {
    const Layer& layer = layers_[i];
    const Extent& extent = all[i + 1];
    Sheets& output = outputs[slots_[i]];
    output.lay_out(extent.stored, layer.outputs);
    apply(layer, *input, layer.skip > 0 ? &outputs[slots_[i - layer.skip]] : nullptr,
          extent.computed, output);
    output.frame(extent.image, zero_of(layer));
    input = &output;
  }

  const Layer& last = layers_.back();
  float* reals = room(memory.reals, (wanted.columns + kernels::cells_at_once) * sheet_channels);
  for (Index y = wanted.top; y < wanted.bottom(); ++y) {
    for (Index sheet = 0; sheet < last.outputs / sheet_channels; ++sheet) {
      kernels::Convolution job = convolution(last, sheet, *input, wanted, y);
      job.reals = reals;
      kernels::active().convolve(job);
      sink(y, sheet, reals);
    }
  }
}

}  // namespace fdsc::detail
