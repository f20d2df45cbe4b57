// Tells how long packets queue on the way to a peer, from times of passage between two clocks that
// need not agree.
#pragma once

#include <cstdint>

namespace burette {
namespace codec {

class QueueGauge {
 public:
  // How far this passage is above the quickest of the last 15 to 30 s. Older ones are forgotten,
  // since routes change and clocks drift.
  std::uint64_t add(std::uint32_t passage_us, std::uint64_t now_ns) {
    if (!started_ || now_ns >= period_end_ns_) {
      earlier_least_us_ = started_ ? least_us_ : passage_us;
      least_us_ = passage_us;
      period_end_ns_ = now_ns + kPeriodNs;
      started_ = true;
    }
    least_us_ = lesser(least_us_, passage_us);
    return std::uint64_t{1000} * (passage_us - lesser(least_us_, earlier_least_us_));
  }

 private:
  static constexpr std::uint64_t kPeriodNs = 15'000'000'000;

  static std::uint32_t lesser(std::uint32_t a, std::uint32_t b) {
    return static_cast<std::int32_t>(a - b) < 0 ? a : b;
  }

  bool started_ = false;
  std::uint32_t least_us_ = 0;
  std::uint32_t earlier_least_us_ = 0;
  std::uint64_t period_end_ns_ = 0;
};

}  // namespace codec
}  // namespace burette
