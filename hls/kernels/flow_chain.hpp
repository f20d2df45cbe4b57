// Tells each packet how far back the last one of its flow was. The decoder lets it wait for that
// one alone, so no flow waits for another's loss, and a call waits for nothing.
#pragma once

#include <cstdint>

#include "kernels/extremes.hpp"
#include "kernels/wire.hpp"

namespace burette {
namespace codec {

class FlowChain {
 public:
  // `number` rises by one for each call. Returns 0 for a packet that should not wait.
  std::uint16_t link(const std::uint8_t* packet, unsigned bytes, std::uint64_t number) {
    const Flow flow = flow_of(packet, bytes);
    Bucket& bucket = buckets_[flow.hash >> (64 - kBucketBits)];
    const auto name = static_cast<std::uint16_t>(flow.hash >> 32);
    const std::uint64_t now = number + kMaxGap + 1;  // so that an unused bucket is out of reach
    if (flow.is_udp) {
      // One packet in four of any encrypted stream starts like RTP, and a call has STUN in it.
      bucket.like_rtp = flow.is_like_rtp ? min_of(bucket.like_rtp + 1, 2 * kRtpPackets)
                                         : bucket.like_rtp - min_of(bucket.like_rtp, kRtpDoubt);
      if (bucket.like_rtp >= kRtpPackets) return 0;
    }
    if (!flow.is_udp || bytes >= kCallBytes) {
      bucket.name = name;
      bucket.bulk = now;
    } else if (bucket.name != name || now - bucket.bulk > kMaxGap) {
      return 0;
    }
    const std::uint64_t back = now - bucket.last;
    bucket.last = now;
    return static_cast<std::uint16_t>(back <= kMaxGap ? back : 0);
  }

 private:
  static constexpr unsigned kBucketBits = 12;
  static constexpr unsigned kCallBytes = 400;
  static constexpr unsigned kRtpPackets = 10, kRtpDoubt = 4;
  static constexpr unsigned kTcp = 6, kUdp = 17;
  static constexpr unsigned kIpsecPort = 4500;  // where every packet starts with the same bytes

  struct Flow {
    std::uint64_t hash;
    bool is_udp, is_like_rtp;
  };

  // Flows that share one keep their order together.
  struct Bucket {
    std::uint64_t last;
    std::uint64_t bulk;  // the last packet that was no call's, and its flow's name
    std::uint16_t name;
    unsigned like_rtp;  // a score
  };

  static std::uint32_t word_at(const std::uint8_t* at) {
    return std::uint32_t{at[0]} << 24 | std::uint32_t{at[1]} << 16 | at[2] << 8 | at[3];
  }

  static std::uint64_t mixed(std::uint64_t hash, std::uint32_t word) {
    return (hash ^ hash >> 32 ^ word) * 0x9e3779b97f4a7c15;
  }

  // All that is not IP is one flow.
  static Flow flow_of(const std::uint8_t* packet, unsigned bytes) {
    const bool is_ipv4 = bytes >= 20 && packet[0] >> 4 == 4;
    if (!is_ipv4 && !(bytes >= 40 && packet[0] >> 4 == 6)) return {};
    const unsigned protocol = packet[is_ipv4 ? 9 : 6];
    std::uint64_t hash = mixed(0, protocol);
    for (unsigned at = is_ipv4 ? 12 : 8; at < (is_ipv4 ? 20U : 40U); at += 4) {
      hash = mixed(hash, word_at(packet + at));
    }
    const unsigned ports_at = is_ipv4 ? 4 * (packet[0] & 15U) : 40;
    const bool is_fragment = is_ipv4 && (word_at(packet + 4) & 0x3fff) != 0;
    if ((protocol != kTcp && protocol != kUdp) || is_fragment || bytes < ports_at + 8) {
      return {hash, false, false};
    }
    const std::uint32_t ports = word_at(packet + ports_at);
    const bool is_ipsec = ports >> 16 == kIpsecPort || (ports & 0xffff) == kIpsecPort;
    const bool is_like_rtp = !is_ipsec && bytes > ports_at + 8 && packet[ports_at + 8] >> 6 == 2;
    return {mixed(hash, ports), protocol == kUdp, is_like_rtp};
  }

  Bucket buckets_[1 << kBucketBits]{};
};

}  // namespace codec
}  // namespace burette
