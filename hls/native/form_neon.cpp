// The kernels on NEON, which every AArch64 processor has: a product is two table look-ups.
#ifdef __aarch64__
#include <arm_neon.h>

#include "native/kernel_coder.hpp"

namespace burette::codec {
namespace {

struct NeonMac {
  static constexpr unsigned kRows = 4;
  static constexpr unsigned kWords = 4;
  static constexpr bool kRunningSums = true;

  using Word = uint8x16x4_t;
  using Factor = NibbleProducts;
  struct Operand {
    Word low;
    Word high;
  };

  static Word load(const Beat& beat) { return vld1q_u8_x4(beat.bytes); }
  static void store(Beat& beat, const Word& word) { vst1q_u8_x4(beat.bytes, word); }
  static void store_head(Beat& beat, const Word& word) { vst1q_u8(beat.bytes, word.val[0]); }
  static const Factor& factor(std::uint8_t coefficient) { return kNibbleProducts.of[coefficient]; }

  static Operand operand(const Word& word) {
    Operand nibbles;
    for (unsigned i = 0; i < 4; ++i) {
      nibbles.low.val[i] = word.val[i] & vdupq_n_u8(0x0f);
      nibbles.high.val[i] = vshrq_n_u8(word.val[i], 4);
    }
    return nibbles;
  }

  static Word mac(Word sum, const Factor& factor, const Operand& operand) {
    const uint8x16_t low = vld1q_u8(factor.low);
    const uint8x16_t high = vld1q_u8(factor.high);
    for (unsigned i = 0; i < 4; ++i) {
      sum.val[i] ^= vqtbl1q_u8(low, operand.low.val[i]) ^ vqtbl1q_u8(high, operand.high.val[i]);
    }
    return sum;
  }
};

}  // namespace

const Makers kNeonMakers = kMakersFor<NeonMac>;

}  // namespace burette::codec
#endif
