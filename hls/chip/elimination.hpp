// Plans a recovery from coefficients alone, so that the sums are touched only if it will work.
//
// With its repair added, a row's sum is a combination of the missing packets only. The plan is
// Gauss-Jordan elimination, with one step for each of them: add a multiple of the pivot's row to
// every row. After the last step, each pivot's row is its packet.
#pragma once

#include <cstdint>

#include "chip/lanes.hpp"
#include "chip/ram.hpp"

namespace burette {
namespace chip {

class Elimination {
 public:
  BURETTE_INLINE void start(std::uint8_t usable_keys) {
    free_keys_ = usable_keys;
    steps_ = 0;
  }

  // False if no row is left that can give this packet.
  BURETTE_INLINE bool add_missing(std::uint8_t index) {
    Column column = kCoefficients.of[index];
    for (std::uint8_t step = 0; step != steps_; ++step) {
      column ^= scaled(factors(step), entry(column, pivot(step)));
    }
    std::uint8_t row = 0;
    while ((free_keys_ >> row & 1) == 0 || entry(column, row) == 0) {
      if (++row == kRows) return false;
    }
    free_keys_ ^= 1U << row;
    // The pivot's own factor leaves it divided by its coefficient.
    factors_[steps_] = scaled(column ^ unit(row), codec::kInverse.of[entry(column, row)]);
    places_[steps_++] = static_cast<std::uint16_t>(index << 8 | row);
    return true;
  }

  BURETTE_INLINE unsigned steps() const { return steps_; }
  BURETTE_INLINE Column factors(unsigned step) { return factors_[step]; }
  BURETTE_INLINE std::uint8_t pivot(unsigned step) { return places_[step] & 7; }
  BURETTE_INLINE std::uint8_t index(unsigned step) { return places_[step] >> 8; }

 private:
  // A bit in each cycle, as it is seldom needed.
  BURETTE_INLINE static Column scaled(Column column, std::uint8_t factor) {
    Column sum = 0;
    for (; factor != 0; factor >>= 1, column = shifted<1>(column)) sum ^= factor & 1 ? column : 0;
    return sum;
  }

  std::uint8_t free_keys_ = 0;
  std::uint8_t steps_ = 0;
  Ram<Column, 8, Elimination> factors_;
  Ram<std::uint16_t, 8, Elimination> places_;
};

}  // namespace chip
}  // namespace burette
