#include "gateway/sealed/tcp.hpp"

#include <algorithm>

#include "lib/packets/coalescer.hpp"
#include "lib/packets/headers.hpp"

namespace burette::tunnel {

using namespace host;

bool is_syn(std::span<const std::uint8_t> packet) {
  const auto segment = Segment::find(packet);
  return segment && (segment->flags & kTcpSyn) != 0;
}

bool clamp_mss(std::span<std::uint8_t> packet, std::size_t mtu_bytes) {
  constexpr std::uint8_t kEnd = 0, kPadding = 1, kMss = 2;
  const auto segment = Segment::find(packet);
  if (!segment || (segment->flags & kTcpSyn) == 0) return false;
  const std::size_t most =
      mtu_bytes - (segment->ipv4 ? kIpv4HeaderBytes : kIpv6HeaderBytes) - kTcpHeaderBytes;
  const auto tcp = packet.first(segment->payload_offset).subspan(segment->offset);
  for (std::size_t at = kTcpHeaderBytes; at + 4 <= tcp.size() && tcp[at] != kEnd;) {
    if (tcp[at] == kMss && tcp[at + 1] == 4) {
      if (load16(&tcp[at + 2]) <= most) return false;
      // The header keeps its sum, so a checksum that was wrong stays wrong.
      const std::uint16_t sum = ones_sum(tcp);
      store16(&tcp[at + 2], most);
      store16(&tcp[kTcpChecksumOffset], 0);
      store16(&tcp[kTcpChecksumOffset], 0xFFFF ^ ones_sum(tcp, 0xFFFF ^ sum));
      return true;
    }
    at += tcp[at] == kPadding ? 1 : std::max<std::size_t>(tcp[at + 1], 2);
  }
  return false;
}

}  // namespace burette::tunnel
