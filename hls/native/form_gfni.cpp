// The kernels on GFNI with AVX-512: the product of a whole beat is one instruction.
#ifdef __x86_64__
#include <immintrin.h>

#include "native/forms.hpp"

BURETTE_BEGIN_TARGET("avx512f,avx512bw,gfni")
#include "native/kernel_coder.hpp"

namespace burette::codec {
namespace {

struct GfniMac {
  static constexpr unsigned kRows = 10;
  static constexpr unsigned kWords = 16;
  static constexpr bool kRunningSums = false;  // storing the sums would cost more than making them

  using Word = __m512i;
  using Factor = std::uint64_t;
  using Operand = Word;

  static Word load(const Beat& beat) { return _mm512_loadu_si512(beat.bytes); }
  static void store(Beat& beat, Word word) { _mm512_storeu_si512(beat.bytes, word); }
  static void store_head(Beat& beat, Word word) { store(beat, word); }
  static Factor factor(std::uint8_t coefficient) { return kAffineMatrices.of[coefficient]; }
  static Operand operand(Word word) { return word; }

  static Word mac(Word sum, Factor factor, Operand operand) {
    const Word matrix = _mm512_set1_epi64(static_cast<long long>(factor));
    return sum ^ _mm512_gf2p8affine_epi64_epi8(operand, matrix, 0);
  }
};

}  // namespace

const Makers kGfniMakers = kMakersFor<GfniMac>;

}  // namespace burette::codec
BURETTE_END_TARGET
#endif
