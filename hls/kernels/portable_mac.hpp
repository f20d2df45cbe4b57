// The one primitive, multiply-accumulate over GF(2^8), in the form that synthesizes.
// The kernels are templates on a `Mac`, and the host's vector forms have these same members.
#pragma once

#include <cstdint>

#include "kernels/beat.hpp"
#include "kernels/field.hpp"
#include "kernels/hints.hpp"

namespace burette {
namespace codec {

struct PortableMac {
  // How many sums one pass over the symbols keeps in registers.
  static constexpr unsigned kRows = 4;
  static constexpr bool kRunningSums = true;  // whether the encoder uses running_sums.hpp

  // A beat in registers.
  using Word = Beat;

  // A coefficient, ready to multiply by.
  using Factor = std::uint8_t;

  // A beat, ready to be multiplied: the work that all rows share.
  struct Operand {
    Word times_power_of_two[8];
  };

  static Word load(const Beat& beat) { return beat; }
  static void store(Beat& beat, const Word& word) { beat = word; }
  // Stores the first kHeadBytes, and as many more as is convenient.
  static void store_head(Beat& beat, const Word& word) { beat = word; }
  static Factor factor(std::uint8_t coefficient) { return coefficient; }

  static Operand operand(Word word) {
    Operand result;
    for (Word& multiple : result.times_power_of_two) {
      BURETTE_UNROLL
      multiple = word;
      for (std::uint8_t& byte : word.bytes) {
        BURETTE_UNROLL
        byte = doubled(byte);
      }
    }
    return result;
  }

  static Word mac(Word sum, Factor factor, const Operand& operand) {
    for (unsigned bit = 0; bit < 8; ++bit) {
      BURETTE_UNROLL
      const std::uint8_t mask = factor >> bit & 1 ? 0xff : 0;
      for (unsigned i = 0; i < kBeatBytes; ++i) {
        BURETTE_UNROLL
        sum.bytes[i] ^= operand.times_power_of_two[bit].bytes[i] & mask;
      }
    }
    return sum;
  }
};

}  // namespace codec
}  // namespace burette
