// Joins consecutive TCP segments of one flow, so that the kernel can take them in one call.
// Segmenting the result gives them back.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>

#include "lib/packets/offload.hpp"

namespace burette::host {

// A whole, unfragmented TCP segment directly after its IP header.
struct TcpSegment {
  static std::optional<TcpSegment> find(std::span<const std::uint8_t> packet);

  bool ipv4;
  std::uint8_t flags;
  std::size_t tcp_offset;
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

  // Where it joins them. Needs `empty`.
  void use(std::span<std::uint8_t> room) { bytes_ = room.first(std::min(room.size(), kMostBytes)); }

  // False if the packet can neither continue what is held nor, with nothing held, begin.
  bool add(std::span<const std::uint8_t> packet);

  [[nodiscard]] bool empty() const { return segments_ == 0; }

  // The bytes last until the next `add`.
  Joined take();

 private:
  [[nodiscard]] bool continues(std::span<const std::uint8_t> packet, const TcpSegment& next) const;

  TcpSegment first_{};
  std::size_t segment_bytes_ = 0;
  std::size_t segments_ = 0;
  std::size_t size_ = 0;
  bool closed_ = false;
  std::span<std::uint8_t> bytes_;
};

}  // namespace burette::host
