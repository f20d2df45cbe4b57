#include "lib/stages/delay_meter.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include "lib/packets/headers.hpp"

namespace burette::host {
namespace {

constexpr std::size_t kLargestSmallPacketBytes = 1000;

bool is_data(const Frame& frame) {
  return frame.bytes.size() > kEthernetHeaderBytes + kLargestSmallPacketBytes;
}

// Covers IP identification, TCP sequence and TCP timestamp, so a retransmission differs. Leaves out
// what a queue or a router may change: the traffic class with its ECN mark, hop limit and checksum.
std::uint64_t fingerprint(const Frame& frame) {
  std::array<char, 80> headers;
  std::memcpy(headers.data(), &frame.bytes[kEthernetHeaderBytes], headers.size());
  if (load16(&frame.bytes[kEtherTypeOffset]) == kEtherTypeIpv6) {
    headers[0] = headers[1] = headers[7] = 0;
  } else {
    headers[1] = headers[8] = headers[10] = headers[11] = 0;
  }
  return std::hash<std::string_view>{}({headers.data(), headers.size()});
}

}  // namespace

// With a bucket for each packet, under one in 250 finds its four places taken.
DelayStart::DelayStart(std::size_t packets_in_flight) : buckets_(packets_in_flight + 1) {}

DelayStart::Bucket& DelayStart::bucket_of(std::uint64_t fingerprint) {
  return buckets_[fingerprint % buckets_.size()];
}

Passage DelayStart::approach(const Frame& frame) {
  const Passage passage{fingerprint(frame), frame.time_ns};
  __builtin_prefetch(&bucket_of(passage.fingerprint), 1);
  return passage;
}

void DelayStart::observe(const Frame& frame) {
  if (!is_data(frame)) return;
  const Passage before = std::exchange(latest_, approach(frame));
  // Lost packets never free their places, so the oldest gives way.
  if (before.fingerprint != 0) {
    *std::ranges::min_element(bucket_of(before.fingerprint), {}, &Passage::time_ns) = before;
  }
}

Nanos DelayStart::take(std::uint64_t fingerprint) {
  for (Passage& passage : bucket_of(fingerprint)) {
    if (passage.fingerprint == fingerprint) return std::exchange(passage, {}).time_ns;
  }
  return latest_.fingerprint == fingerprint ? std::exchange(latest_, {}).time_ns : kNever;
}

void DelayEnd::observe(const Frame& frame) {
  if (!is_data(frame)) return;
  settle();
  latest_ = start_.approach(frame);
}

void DelayEnd::settle() {
  if (!latest_) return;
  const Nanos start_ns = start_.take(latest_->fingerprint);
  if (start_ns <= latest_->time_ns) {
    delays_.record(latest_->time_ns - start_ns);
  } else {
    ++count_.unmatched_packets;
  }
  latest_.reset();
}

}  // namespace burette::host
