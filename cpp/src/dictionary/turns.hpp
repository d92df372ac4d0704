// The eight ways to turn and mirror a square patch.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "fdsc/view.hpp"

namespace fdsc::detail {

/// A turn is any sum of these.
enum Turn { upside_down = 1, mirror_image = 2, transposition = 4, turn_count = 8 };

/// For each turn, where each pixel goes, in row order. `side` is at most 16.
using TurnedOrders = std::array<std::vector<std::uint8_t>, turn_count>;

inline TurnedOrders turned_orders(Index side) {
  TurnedOrders orders;
  for (int turn = 0; turn < turn_count; ++turn) {
    for (Index y = 0; y < side; ++y) {
      for (Index x = 0; x < side; ++x) {
        const Index row = (turn & upside_down) != 0 ? side - 1 - y : y;
        const Index column = (turn & mirror_image) != 0 ? side - 1 - x : x;
        orders[turn].push_back((turn & transposition) != 0 ? column * side + row
                                                           : row * side + column);
      }
    }
  }
  return orders;
}

}  // namespace fdsc::detail
