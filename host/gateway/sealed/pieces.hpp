// Carries a sealed datagram in pieces, over a path that is too narrow for it. Unlike IP fragments,
// they pass NAT and firewalls. Anyone can forge a piece, but then the whole fails to open.
#pragma once

#include <algorithm>

#include "gateway/sealed/secure_channel.hpp"
#include "gateway/sealed/traffic_class.hpp"

namespace burette::tunnel {

inline constexpr std::size_t kMaxDatagramBytes = kMaxPayloadBytes + kTagBytes;

inline bool is_piece(Bytes datagram) {
  return datagram.size() > codec::kHeaderBytes && datagram[0] == codec::kControlKind &&
         datagram[1] == codec::kPiece;
}

class Cutter {
 public:
  // Calls `send` with the header and the body of each piece.
  template <typename Send>
  void cut(Bytes datagram, std::size_t longest_bytes, Send send) {
    const std::size_t room = std::max(longest_bytes, kShortestBytes) - codec::kHeaderBytes;
    const std::size_t count = (datagram.size() + room - 1) / room;
    const std::size_t each = (datagram.size() + count - 1) / count;
    std::array<std::uint8_t, codec::kHeaderBytes> header{codec::kControlKind, codec::kPiece, 0,
                                                         static_cast<std::uint8_t>(count)};
    host::store16(&header[4], ++serial_);
    host::store16(&header[6], datagram.size());
    for (std::size_t at = 0; at < datagram.size(); at += each, ++header[2]) {
      send(Bytes(header), datagram.subspan(at, std::min(each, datagram.size() - at)));
    }
  }

 private:
  static constexpr std::size_t kShortestBytes = 256;

  std::uint16_t serial_ = 0;
};

class Joiner {
 public:
  struct Joined {
    Bytes datagram;  // empty unless this piece completed one. It lasts until the next call
    Ecn ecn;
  };

  // Takes whatever `is_piece` accepts.
  Joined add(Bytes piece, Ecn ecn) {
    const std::size_t index = piece[2], count = piece[3], total = host::load16(&piece[6]);
    if (index >= count || count > kMostPieces || total > kMaxDatagramBytes) return {};
    const Bytes body = piece.subspan(codec::kHeaderBytes);
    const std::size_t each = (total + count - 1) / count, at = index * each;
    if (at >= total || body.size() != std::min(each, total - at)) return {};

    const std::uint64_t name = std::uint64_t{host::load32(&piece[4])} << 8 | count;
    Slot& slot = slots_[piece[5] % slots_.size()];
    if (slot.name != name || slot.missing == 0) {
      slot.name = name;
      slot.missing = (std::uint64_t{1} << count) - 1;
      slot.ecn = ecn;
    }
    if (ecn == Ecn::kCongested) slot.ecn = ecn;
    std::ranges::copy(body, &slot.bytes[at]);
    slot.missing &= ~(std::uint64_t{1} << index);
    return {Bytes(slot.bytes).first(slot.missing == 0 ? total : 0), slot.ecn};
  }

 private:
  static constexpr std::size_t kMostPieces = 63;

  struct Slot {
    std::uint64_t name;
    std::uint64_t missing;  // a bit for each piece
    Ecn ecn;
    std::array<std::uint8_t, kMaxDatagramBytes> bytes;
  };

  std::array<Slot, 16> slots_{};
};

}  // namespace burette::tunnel
