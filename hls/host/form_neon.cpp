// The kernels on NEON, which every AArch64 processor has: a product is two table look-ups.
#ifdef __aarch64__
#include <arm_neon.h>

#include "host/kernel_coder.hpp"

namespace burette::codec {
namespace {

struct NeonMac {
  // Two registers to a lane, so that each factor's tables are loaded half as often.
  static constexpr unsigned kLaneBytes = 32;
  static constexpr unsigned kRows = 6;

  struct Lane {
    uint8x16_t first;
    uint8x16_t second;
  };
  using Factor = NibbleProducts;
  struct Operand {
    Lane low;
    Lane high;
  };

  static const Factor& factor(std::uint8_t coefficient) { return kNibbleProducts.of[coefficient]; }
  static Lane zero() { return {vdupq_n_u8(0), vdupq_n_u8(0)}; }
  static Lane load(const std::uint8_t* bytes) { return {vld1q_u8(bytes), vld1q_u8(bytes + 16)}; }

  static void store(std::uint8_t* bytes, Lane lane) {
    vst1q_u8(bytes, lane.first);
    vst1q_u8(bytes + 16, lane.second);
  }

  static Operand operand(Lane lane) {
    const uint8x16_t nibble = vdupq_n_u8(0x0f);
    return {{lane.first & nibble, lane.second & nibble},
            {vshrq_n_u8(lane.first, 4), vshrq_n_u8(lane.second, 4)}};
  }

  static Lane mac(Lane sum, const Factor& factor, const Operand& operand) {
    const uint8x16_t low = vld1q_u8(factor.low);
    const uint8x16_t high = vld1q_u8(factor.high);
    return {
        sum.first ^ vqtbl1q_u8(low, operand.low.first) ^ vqtbl1q_u8(high, operand.high.first),
        sum.second ^ vqtbl1q_u8(low, operand.low.second) ^ vqtbl1q_u8(high, operand.high.second)};
  }
};

}  // namespace

const Makers kNeonMakers = kMakersFor<NeonMac>;

}  // namespace burette::codec
#endif
