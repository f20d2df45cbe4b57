// The one primitive, multiply-accumulate over GF(2^8), in the form that synthesizes.
// The kernels are templates on a `Mac`, and the host's vector forms have these same members.
#pragma once

#include <cstdint>

#include "kernels/beat.hpp"
#include "kernels/field.hpp"

namespace burette::codec {

struct PortableMac {
  // A lane is as much of a beat as one step handles.
  static constexpr unsigned kLaneBytes = kBeatBytes;
  // How many sums one pass over the symbols keeps in registers.
  static constexpr unsigned kRows = 4;

  using Lane = Beat;

  // A coefficient, ready to multiply by.
  using Factor = std::uint8_t;

  // A lane, ready to be multiplied: the work that all rows share.
  struct Operand {
    Lane times_power_of_two[8];
  };

  static Factor factor(std::uint8_t coefficient) { return coefficient; }

  static Lane zero() { return {}; }

  static Lane load(const std::uint8_t* bytes) {
    Lane lane;
    for (unsigned i = 0; i < kLaneBytes; ++i) lane.bytes[i] = bytes[i];
    return lane;
  }

  static void store(std::uint8_t* bytes, Lane lane) {
    for (unsigned i = 0; i < kLaneBytes; ++i) bytes[i] = lane.bytes[i];
  }

  static Operand operand(Lane lane) {
    Operand result;
    for (Lane& multiple : result.times_power_of_two) {
      multiple = lane;
      for (std::uint8_t& byte : lane.bytes) byte = doubled(byte);
    }
    return result;
  }

  static Lane mac(Lane sum, Factor factor, const Operand& operand) {
    for (unsigned bit = 0; bit < 8; ++bit) {
      const std::uint8_t mask = factor >> bit & 1 ? 0xff : 0;
      for (unsigned i = 0; i < kLaneBytes; ++i) {
        sum.bytes[i] ^= operand.times_power_of_two[bit].bytes[i] & mask;
      }
    }
    return sum;
  }
};

}  // namespace burette::codec
