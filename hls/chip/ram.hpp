// A memory with one address. It starts with any contents, as a chip's does after a reset.
#pragma once

#include "chip/hints.hpp"

namespace burette {
namespace chip {

// `Owner` and `kNumber` name it.
template <class Word, unsigned kDepth, class Owner, unsigned kNumber = 0>
class Ram {
 public:
  BURETTE_INLINE Word& operator[](unsigned address) { return words_[address % kDepth]; }

 private:
  BURETTE_RAM Word words_[kDepth];
};

#ifdef __BAMBU__
template <class Word, unsigned kDepth, class Owner, unsigned kNumber>
Word Ram<Word, kDepth, Owner, kNumber>::words_[kDepth];
#endif

}  // namespace chip
}  // namespace burette
