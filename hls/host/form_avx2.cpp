// The kernels on AVX2: a product is two byte shuffles.
#ifdef __x86_64__
#include <immintrin.h>

#include "host/forms.hpp"

BURETTE_BEGIN_TARGET("avx2")
#include "host/kernel_coder.hpp"

namespace burette::codec {
namespace {

struct Avx2Mac {
  static constexpr unsigned kLaneBytes = 32;
  static constexpr unsigned kRows = 6;

  using Lane = __m256i;
  using Factor = NibbleProducts;
  struct Operand {
    Lane low;
    Lane high;
  };

  static const Factor& factor(std::uint8_t coefficient) { return kNibbleProducts.of[coefficient]; }

  static Lane zero() { return _mm256_setzero_si256(); }

  static Lane load(const std::uint8_t* bytes) {
    return _mm256_loadu_si256(reinterpret_cast<const Lane*>(bytes));
  }

  static void store(std::uint8_t* bytes, Lane lane) {
    _mm256_storeu_si256(reinterpret_cast<Lane*>(bytes), lane);
  }

  static Operand operand(Lane lane) {
    const Lane nibble = _mm256_set1_epi8(0x0f);
    return {lane & nibble, _mm256_srli_epi16(lane, 4) & nibble};
  }

  static Lane mac(Lane sum, const Factor& factor, const Operand& operand) {
    return sum ^ look_up(factor.low, operand.low) ^ look_up(factor.high, operand.high);
  }

  static Lane look_up(const std::uint8_t* table, Lane nibbles) {
    const __m128i entries = _mm_load_si128(reinterpret_cast<const __m128i*>(table));
    return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(entries), nibbles);
  }
};

}  // namespace

const Makers kAvx2Makers = kMakersFor<Avx2Mac>;

}  // namespace burette::codec
BURETTE_END_TARGET
#endif
