// Does the work that a sender left to its network card: checksums and segmentation.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "lib/stages/stage.hpp"

namespace burette::host {

// Linux's virtio_net_hdr, whose own header file does not compile as C++.
struct OffloadRequest {
  static constexpr std::uint8_t kNeedsChecksum = 1;
  static constexpr std::uint8_t kTcp4 = 1, kTcp6 = 4, kUdp = 5, kEcn = 0x80;

  std::uint8_t flags;
  std::uint8_t segmentation;
  std::uint16_t header_bytes;
  std::uint16_t segment_bytes;
  std::uint16_t checksum_start;
  std::uint16_t checksum_offset;
};

class Offloader {
 public:
  // Gives `sink` the frames that a wire would have carried. False if that cannot be done.
  bool finish(const OffloadRequest& request, std::span<std::uint8_t> frame, Nanos time_ns,
              FrameSink& sink);

 private:
  bool segment(const OffloadRequest& request, std::span<const std::uint8_t> frame, Nanos time_ns,
               FrameSink& sink);

  std::array<std::uint8_t, kMaxFrameBytes> segment_{};
};

}  // namespace burette::host
