// Admits each header once. A receiver refuses replays with it, and a sender a repeated nonce.
#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <cstdint>
#include <vector>

#include "kernels/wire.hpp"

namespace burette::tunnel {

inline constexpr unsigned kPacketTypes = 6;

// From -2^23 to 2^23 - 1.
constexpr std::int32_t generations_ahead(codec::Tag from, codec::Tag to) {
  return static_cast<std::int32_t>(codec::generations_between(from, to) << 8) >> 8;
}

// Each type has its own window, so repair may trail its source packets by any time.
class ReplayWindow {
 public:
  // Headers further apart than half of the generation's range could be taken for each other.
  static constexpr std::int64_t kLongestSpan = (1 << 23) - (1 << 16);

  enum class Verdict { kNewest, kLate, kRefused };

  // `generations` is a power of two, at most 2^16.
  explicit ReplayWindow(std::uint32_t generations) {
    for (unsigned type = 0; type < kPacketTypes; ++type) {
      const bool has_window = codec::has_window(codec::kSourceKind + type);
      lanes_[type].seen.resize(has_window ? std::min(generations, kWindowPackets) : generations);
    }
  }

  void clear() {
    for (Lane& lane : lanes_) lane.started = false;
    span_ = 0;
  }

  Verdict admit(const codec::Header& header) {
    Lane& lane = lanes_[header.kind - codec::kSourceKind];
    const auto size = static_cast<std::int32_t>(lane.seen.size());
    if (!lane.started) {
      std::ranges::fill(lane.seen, 0);
      lane.started = true;
      lane.newest = header.tag;
      lane.span = 0;
    }
    const std::int32_t ahead = generations_ahead(lane.newest, header.tag);
    if (ahead <= -size || lane.span + ahead > kLongestSpan) return Verdict::kRefused;
    if (ahead > 0) {
      for (std::int32_t back = 0; back < std::min(ahead, size); ++back) {
        lane.seen[(header.tag - back) & (size - 1)].reset();
      }
      lane.newest = header.tag;
      span_ = std::max(span_, lane.span += ahead);
    }
    // Two repair keys that share a bit cost a packet, never a replay.
    const std::uint8_t place =
        codec::is_repair(header.kind) ? header.sequence_or_key : header.index_or_size;
    Places& seen = lane.seen[header.tag & (size - 1)];
    if (seen[place]) return Verdict::kRefused;
    seen[place] = true;
    return ahead >= 0 ? Verdict::kNewest : Verdict::kLate;
  }

  // The most generations that any type has moved since `clear`.
  [[nodiscard]] std::int64_t span() const { return span_; }

 private:
  // In the code with memory each packet is a generation of its own.
  static constexpr std::uint32_t kWindowPackets = 1 << 13;

  using Places = std::bitset<256>;

  struct Lane {
    std::vector<Places> seen;
    bool started = false;
    codec::Tag newest = 0;
    std::int64_t span = 0;
  };

  std::array<Lane, kPacketTypes> lanes_;
  std::int64_t span_ = 0;
};

}  // namespace burette::tunnel
