// Symbols whose bodies still lie in a caller's buffers.
//
// Such a symbol has its place in the store all the same, but only its first beat is written.
// Spare bytes of that say where the body is.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "kernels/beat.hpp"

namespace burette::codec {

class Loans {
 public:
  // No loan outlasts it, even if a sink throws.
  struct Term {
    ~Term() { loans.settle(); }
    Loans& loans;
  };

  // Null unless it is lent. `first` must be in a store: the spare bytes of a sum are noise.
  static std::uint8_t* body_of(const Beat* first) {
    std::uint8_t* body = nullptr;
    if (first->bytes[kFlagAt] != 0)
      std::memcpy(static_cast<void*>(&body), &first->bytes[kAddressAt], sizeof body);
    return body;
  }

  static void mark(Beat* first, std::uint8_t* body) {
    first->bytes[kFlagAt] = 1;
    std::memcpy(&first->bytes[kAddressAt], static_cast<void*>(&body), sizeof body);
  }

  static void unmark(Beat* first) { first->bytes[kFlagAt] = 0; }

  // For a marked symbol that the kernel may read again.
  void add(Beat* first, unsigned beats) {
    const bool is_far = count_ > 0 && static_cast<std::size_t>(first - loans_[0].first) > kFarBeats;
    if (is_far || count_ == loans_.size()) settle();
    loans_[count_++] = {first, beats};
  }

  // Drops this symbol and all later ones. One that is not here is older than all that are.
  void forget(const Beat* first) {
    while (count_ > 0) {
      if (loans_[--count_].first == first) return;
    }
  }

  // Copies what is left into the store.
  void settle() {
    for (; count_ > 0; --count_) {
      const auto [first, beats] = loans_[count_ - 1];
      std::memcpy(first + 1, body_of(first), std::size_t{beats} * kBeatBytes);
      unmark(first);
    }
  }

 private:
  // No sink's headroom reaches the flag, and a sink never sees the first beat of a lent symbol.
  static constexpr std::size_t kFlagAt = kHeadBytes, kAddressAt = 8;

  // A decoder also stores what it recovers, and must not come round to a symbol that is on loan.
  static constexpr std::size_t kFarBeats = 1 << 17;

  struct Loan {
    Beat* first;
    unsigned beats;
  };

  std::size_t count_ = 0;
  std::array<Loan, 512> loans_{};
};

}  // namespace burette::codec
