// ECN across the tunnel, as RFC 6040 has it, and the byte that it shares with DSCP.
#pragma once

#include <string_view>
#include <utility>

#include "gateway/sealed/noise.hpp"
#include "lib/packets/headers.hpp"
#include "lib/stages/stage.hpp"

namespace burette::tunnel {

enum class Ecn : std::uint8_t { kIncapable, kEct1, kEct0, kCongested };

inline constexpr std::uint8_t kEcnBits = 0x03;
inline constexpr std::uint8_t kDscpBits = 0xFC;

inline std::uint8_t traffic_class(Bytes packet) {
  if (packet.size() < host::kIpv4HeaderBytes) return 0;
  return packet[0] >> 4 == 6 ? static_cast<std::uint8_t>(host::load16(&packet[0]) >> 4) : packet[1];
}

inline Ecn ecn_of(std::uint8_t traffic_class) { return static_cast<Ecn>(traffic_class & kEcnBits); }

// The checksum is amended and not made anew, so that a damaged header stays damaged.
inline void set_ecn(std::span<std::uint8_t> packet, Ecn ecn) {
  const auto bits = static_cast<std::uint8_t>(ecn);
  if (packet[0] >> 4 == 6) return void(packet[1] = (packet[1] & 0xCF) | bits << 4);
  const std::uint32_t without = (0xFFFFU ^ host::load16(&packet[10])) + (0xFFFFU ^ packet[1]);
  packet[1] = (packet[1] & kDscpBits) | bits;
  host::store16(&packet[10], 0xFFFF ^ host::ones_sum({}, without + packet[1]));
}

// The decoder needs each packet as it was sent, and may deliver it much later. So what the link did
// to its outer header waits here, under a hash of the packet's start.
class PendingMarks {
 public:
  void add(Bytes packet, Ecn outer, host::Nanos now_ns) {
    const Ecn inner = ecn_of(traffic_class(packet));
    const bool is_news = (outer == Ecn::kCongested && inner != Ecn::kCongested) ||
                         (outer == Ecn::kEct1 && inner == Ecn::kEct0);
    if (!is_news) return;
    const std::size_t hash = hash_of(packet);
    marks_[hash % marks_.size()] = {hash, outer};
    until_ns_ = now_ns + kLongestWaitNs;
  }

  // What the packet's own field should become, if it changes.
  std::optional<Ecn> take(Bytes packet, host::Nanos now_ns) {
    if (now_ns >= until_ns_) return std::nullopt;
    const std::size_t hash = hash_of(packet);
    Mark& mark = marks_[hash % marks_.size()];
    return mark.hash == hash ? std::exchange(mark.ecn, std::nullopt) : std::nullopt;
  }

 private:
  static constexpr host::Nanos kLongestWaitNs = 10'000'000'000;
  static constexpr std::size_t kHashedBytes = 80;  // past the checksum and numbers of TCP or UDP

  struct Mark {
    std::size_t hash;
    std::optional<Ecn> ecn;
  };

  static std::size_t hash_of(Bytes packet) {
    return std::hash<std::string_view>{}(
        {reinterpret_cast<const char*>(packet.data()), std::min(packet.size(), kHashedBytes)});
  }

  host::Nanos until_ns_ = 0;
  std::array<Mark, 4096> marks_{};
};

}  // namespace burette::tunnel
