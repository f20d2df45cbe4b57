// Estimates a link's loss from samples of how many packets were sent, and how many of them lost.
#pragma once

#include <cstdint>

#include "kernels/extremes.hpp"

namespace burette {
namespace codec {

constexpr std::uint64_t kOne = 1 << 20;  // of a fixed-point ratio

constexpr std::uint64_t square_root(std::uint64_t value) {
  std::uint64_t root = 0;
  for (int bit = 31; bit >= 0; --bit) {
    const std::uint64_t trial = root | std::uint64_t{1} << bit;
    if (trial * trial <= value) root = trial;
  }
  return root;
}

struct Loss {
  std::uint64_t ratio = kOne / 20;  // errs high
  std::uint64_t dispersion = kOne;  // variance over mean: 1 if random, more for bursts
  std::uint64_t clean_packets = 0;  // since the last loss
};

class LossGauge {
 public:
  // `lost` is negative where reordering moved packets into the next sample.
  void add(std::uint32_t sent, std::int32_t lost, std::uint64_t now_ns) {
    samples_[count_++ % kSamples] = {now_ns, sent, lost};
    clean_packets_ = lost > 0 ? 0 : clean_packets_ + sent;
  }

  // Over `window_ns`, or longer if too few packets were sent in it.
  Loss estimate(std::uint64_t window_ns) const {
    Total whole, latest;
    unsigned used = 0;
    for (; used < kSamples && used < count_; ++used) {
      const bool is_old = newest(0).time_ns - newest(used).time_ns > window_ns;
      if (is_old && used > kLatestSamples && whole.sent >= kLeastPackets) break;
      whole.add(newest(used));
      if (used < kLatestSamples) latest = whole;
    }
    // One standard deviation up for the whole window. The latest samples show a rise sooner, and
    // count only for what chance cannot explain.
    const std::uint64_t lost = whole.lost(), rise = latest.lost();
    const std::uint64_t ratio = max_of(kOne * (lost + square_root(lost) + 1) / (whole.sent + 20),
                                       kOne * (rise - square_root(rise)) / (latest.sent + 20));
    return {min_of(ratio, kOne / 2), dispersion(whole, used), clean_packets_};
  }

 private:
  static constexpr unsigned kSamples = 128;
  static constexpr unsigned kLatestSamples = 3;
  static constexpr std::uint64_t kLeastPackets = 1000;
  static constexpr std::uint64_t kMostDispersion = 8;

  struct Sample {
    std::uint64_t time_ns;
    std::uint32_t sent;
    std::int32_t lost;
  };

  struct Total {
    std::uint64_t sent = 0;
    std::int64_t balance = 0;

    void add(const Sample& sample) {
      sent += sample.sent;
      balance += sample.lost;
    }
    std::uint64_t lost() const { return max_of<std::int64_t>(balance, 0); }
  };

  const Sample& newest(unsigned back) const { return samples_[(count_ - 1 - back) % kSamples]; }

  std::uint64_t dispersion(const Total& whole, unsigned used) const {
    constexpr std::int64_t kScale = 16;
    const std::uint64_t lost = whole.lost();
    if (lost == 0) return kOne;
    std::uint64_t squares = 0;
    for (unsigned back = 0; back < kSamples && back < used; ++back) {
      const auto expected =
          static_cast<std::int64_t>(kScale * lost * newest(back).sent / whole.sent);
      const std::int64_t error = kScale * newest(back).lost - expected;
      squares += error * error;
    }
    const std::uint64_t scaled = min_of(squares / lost, kMostDispersion * kScale * kScale);
    return max_of(scaled * (kOne / kScale / kScale), kOne);
  }

  Sample samples_[kSamples]{};
  std::uint64_t count_ = 0;
  std::uint64_t clean_packets_ = 0;
};

}  // namespace codec
}  // namespace burette
