// Joins consecutive TCP segments or UDP datagrams of one flow, so that the kernel can take them in
// one call. Segmenting the result gives them back.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>

#include "lib/packets/offload.hpp"

namespace burette::host {

// A whole, unfragmented TCP segment or UDP datagram, directly after its IP header.
struct Segment {
  static std::optional<Segment> find(std::span<const std::uint8_t> packet);

  bool ipv4;
  bool is_udp;
  std::uint8_t flags;  // 0 for UDP
  std::size_t offset;
  std::size_t payload_offset;
};

class Coalescer {
 public:
  struct Joined {
    OffloadRequest request;
    std::span<const std::uint8_t> packet;
    std::size_t segments;
  };

  static constexpr std::size_t kMostBytes = 65535;

  explicit Coalescer(bool joins_udp = false) : joins_udp_(joins_udp) {}

  // Where it joins them. Needs `empty`.
  void use(std::span<std::uint8_t> room) { bytes_ = room.first(std::min(room.size(), kMostBytes)); }

  // False if the packet can neither continue what is held nor, with nothing held, begin.
  bool add(std::span<const std::uint8_t> packet);

  [[nodiscard]] bool empty() const { return segments_ == 0; }

  // The bytes last until the next `add`.
  Joined take();

 private:
  [[nodiscard]] bool continues(std::span<const std::uint8_t> packet, const Segment& next) const;

  bool joins_udp_;
  Segment first_{};
  std::size_t segment_bytes_ = 0;
  std::size_t segments_ = 0;
  std::size_t size_ = 0;
  bool closed_ = false;
  std::span<std::uint8_t> bytes_;
};

}  // namespace burette::host
