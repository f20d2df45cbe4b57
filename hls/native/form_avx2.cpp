// The kernels on AVX2: a product is two byte shuffles.
#ifdef __x86_64__
#include <immintrin.h>

#include "native/forms.hpp"

BURETTE_BEGIN_TARGET("avx2")
#include "native/kernel_coder.hpp"

namespace burette::codec {
namespace {

struct Avx2Mac {
  static constexpr unsigned kRows = 6;
  static constexpr unsigned kWords = 4;
  static constexpr bool kRunningSums = true;

  struct Word {
    __m256i first;
    __m256i second;
  };
  struct Factor {
    __m256i products;  // a NibbleProducts, in a type that one instruction copies
  };
  struct Operand {
    Word low;
    Word high;
  };

  static Word load(const Beat& beat) {
    const auto* halves = reinterpret_cast<const __m256i_u*>(beat.bytes);
    return {_mm256_loadu_si256(halves), _mm256_loadu_si256(halves + 1)};
  }

  static void store(Beat& beat, const Word& word) {
    auto* halves = reinterpret_cast<__m256i_u*>(beat.bytes);
    _mm256_storeu_si256(halves, word.first);
    _mm256_storeu_si256(halves + 1, word.second);
  }

  static void store_head(Beat& beat, const Word& word) {
    _mm256_storeu_si256(reinterpret_cast<__m256i_u*>(beat.bytes), word.first);
  }

  static Factor factor(std::uint8_t coefficient) {
    return {_mm256_load_si256(reinterpret_cast<const __m256i*>(&kNibbleProducts.of[coefficient]))};
  }

  static Operand operand(const Word& word) {
    const __m256i nibble = _mm256_set1_epi8(0x0f);
    return {
        {word.first & nibble, word.second & nibble},
        {_mm256_srli_epi16(word.first, 4) & nibble, _mm256_srli_epi16(word.second, 4) & nibble}};
  }

  static Word mac(const Word& sum, const Factor& factor, const Operand& operand) {
    const auto* products = reinterpret_cast<const __m128i*>(&factor.products);
    return add_products(add_products(sum, products, operand.low), products + 1, operand.high);
  }

  // Half a beat at a time, so that the tables stay in registers. That tells most on a core whose
  // other thread is busy. Rows are kMaxSymbolBeats apart.
  static void add_to_all_rows(Beat* sums, const Factor* factors, std::span<const Beat> body) {
    __m256i tables[2 * kRows];
#pragma GCC unroll 16
    for (unsigned i = 0; i < 2 * kRows; ++i) {
      tables[i] = _mm256_broadcastsi128_si256(reinterpret_cast<const __m128i*>(factors)[i]);
    }
    const __m256i nibble = _mm256_set1_epi8(0x0f);
    const auto* from = reinterpret_cast<const __m256i_u*>(body.data());
    auto* to = reinterpret_cast<__m256i*>(sums);
#pragma GCC unroll 2
    for (std::size_t half = 0; half < 2 * body.size(); ++half) {
      const __m256i bytes = _mm256_loadu_si256(from + half);
      const __m256i low = bytes & nibble;
      const __m256i high = _mm256_srli_epi16(bytes, 4) & nibble;
#pragma GCC unroll 16
      for (std::size_t row = 0; row < kRows; ++row) {
        to[2 * row * kMaxSymbolBeats + half] ^= _mm256_shuffle_epi8(tables[2 * row], low) ^
                                                _mm256_shuffle_epi8(tables[2 * row + 1], high);
      }
    }
  }

  static Word add_products(const Word& sum, const __m128i* products, const Word& nibbles) {
    const __m256i table = _mm256_broadcastsi128_si256(_mm_load_si128(products));
    __m256i first = sum.first ^ _mm256_shuffle_epi8(table, nibbles.first);
    __m256i second = sum.second ^ _mm256_shuffle_epi8(table, nibbles.second);
    // Keeps the compiler from regrouping the additions, which takes registers that the sums need.
    asm("" : "+x"(first));
    asm("" : "+x"(second));
    return {first, second};
  }
};

}  // namespace

const Makers kAvx2Makers = kMakersFor<Avx2Mac>;

}  // namespace burette::codec
BURETTE_END_TARGET
#endif
