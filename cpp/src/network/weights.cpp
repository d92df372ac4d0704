#include "network/weights.hpp"

#include "fdsc/denoiser.hpp"
#include "system/embedded.hpp"

namespace fdsc {
namespace detail {
namespace {

/// The file is our own and compiled in, so it is not checked.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  bool is_done() const { return rest_.empty(); }

  template <class T>
  Buffer<T> values(Index count) {
    Buffer<T> read(count);
    rest_.copy(reinterpret_cast<char*>(read.data()), count * sizeof(T));
    rest_.remove_prefix(count * sizeof(T));
    return read;
  }

  Chain chain() {
    std::vector<Layer> layers(values<std::int32_t>(1)[0]);
    for (Layer& layer : layers) {
      const auto field = values<std::int32_t>(6);
      layer = {field[0], field[1], field[2], field[3], field[4] != 0, field[5], {}, {}, {}};
      const Index sums = layer.outputs * (layer.resize > 0 ? 4 : 1);
      layer.weights = values<std::int8_t>(sums * layer.inputs * layer.kernel * layer.kernel);
      layer.biases = values<std::int32_t>(sums);
      layer.scales = values<float>(sums);
    }
    return Chain(std::move(layers));
  }

 private:
  std::string_view rest_;
};

Networks read_networks() {
  constexpr Index digest_length = 16;
  Reader reader(networks_file());
  const Buffer<char> digest = reader.values<char>(digest_length);
  Networks networks{{digest.begin(), digest.end()}, reader.chain(), reader.chain(), {}};
  while (!reader.is_done()) {
    std::vector<Chain>& preset = networks.removers.emplace_back();
    for (Index left = reader.values<std::int32_t>(1)[0]; left > 0; --left)
      preset.push_back(reader.chain());
  }
  return networks;
}

}  // namespace

const Networks& Networks::builtin() {
  static const Networks networks = read_networks();
  return networks;
}

}  // namespace detail

const char* weights_digest() { return detail::Networks::builtin().digest.c_str(); }

}  // namespace fdsc
