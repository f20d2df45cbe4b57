// Single elements of GF(2^8) with the polynomial 0x11D. Tables made from them are constants.
#pragma once

#include <cstdint>

namespace burette {
namespace codec {

constexpr std::uint8_t doubled(std::uint8_t value) {
  return static_cast<std::uint8_t>(value << 1 ^ (value >= 0x80 ? 0x1d : 0));
}

constexpr std::uint8_t product(std::uint8_t a, std::uint8_t b) {
  std::uint8_t sum = 0;
  for (unsigned bit = 0; bit < 8; ++bit) {
    if (b >> bit & 1) sum ^= a;
    a = doubled(a);
  }
  return sum;
}

template <class Entry>
struct FieldTable {
  Entry of[256];
};

// 2 generates the field, so its rising powers and its falling powers are inverses in pairs.
constexpr FieldTable<std::uint8_t> inverses() {
  constexpr std::uint8_t kHalf = 0x8e;
  static_assert(doubled(kHalf) == 1, "kHalf is the inverse of 2");
  FieldTable<std::uint8_t> table{};
  std::uint8_t rising = 1;
  std::uint8_t falling = 1;
  for (unsigned power = 0; power < 255; ++power) {
    table.of[rising] = falling;
    rising = doubled(rising);
    falling = product(falling, kHalf);
  }
  return table;
}

constexpr FieldTable<std::uint8_t> kInverse = inverses();

}  // namespace codec
}  // namespace burette
