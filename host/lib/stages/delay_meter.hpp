// Measures how long data packets take from one point of a chain to another. Packets are known by
// their headers, so the time includes any recovery or hold between the two points.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "lib/stages/histogram.hpp"
#include "lib/stages/tap.hpp"

namespace burette::host {

// Each packet's bucket is far from any cache, so both ends deal with a packet only at the next one.
struct Passage {
  std::uint64_t fingerprint = 0;
  Nanos time_ns = 0;
};

class DelayStart final : public Tap {
 public:
  explicit DelayStart(std::size_t packets_in_flight);

  // Fetches the packet's bucket.
  Passage approach(const Frame& frame);
  // When it passed here, or kNever. Each passage is reported once.
  Nanos take(std::uint64_t fingerprint);

 private:
  struct alignas(64) Bucket : std::array<Passage, 4> {};

  void observe(const Frame& frame) override;
  Bucket& bucket_of(std::uint64_t fingerprint);

  std::vector<Bucket> buckets_;
  Passage latest_;
};

class DelayEnd final : public Tap {
 public:
  DelayEnd(DelayStart& start, Histogram& delays) : start_(start), delays_(delays) {}

  void advance(Nanos /*now_ns*/) override { settle(); }
  [[nodiscard]] Counters counters() const override { return named(count_); }

 private:
  void observe(const Frame& frame) override;
  void settle();

  DelayStart& start_;
  std::optional<Passage> latest_;
  Histogram& delays_;
  MeterCounters count_{};
};

}  // namespace burette::host
