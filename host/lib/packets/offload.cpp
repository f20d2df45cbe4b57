#include "lib/packets/offload.hpp"

#include <algorithm>
#include <optional>

#include "lib/packets/headers.hpp"

namespace burette::host {
namespace {

constexpr std::size_t kSctpChecksumOffset = 8;

struct Layout {
  bool ipv4;
  std::uint8_t protocol;
  std::size_t network;
  std::size_t transport;
};

std::optional<Layout> locate_headers(std::span<const std::uint8_t> frame) {
  const std::size_t at = kEtherTypeOffset + vlan_tags_bytes(frame);
  const auto ether_type = [&] { return at + 2 <= frame.size() ? load16(&frame[at]) : 0; };
  const std::size_t network = at + 2;
  if (ether_type() == kEtherTypeIpv4 && network + kIpv4HeaderBytes <= frame.size()) {
    return Layout{true, frame[network + 9], network, network + ipv4_header_bytes(&frame[network])};
  }
  if (ether_type() != kEtherTypeIpv6 || network + kIpv6HeaderBytes > frame.size()) return {};
  Layout layout{false, frame[network + 6], network, network + kIpv6HeaderBytes};
  constexpr std::uint8_t kHopByHop = 0;
  constexpr std::uint8_t kDestinationOptions = 60;
  while ((layout.protocol == kHopByHop || layout.protocol == kDestinationOptions) &&
         layout.transport + 2 <= frame.size()) {
    layout.protocol = frame[layout.transport];
    layout.transport += std::size_t{8} * (frame[layout.transport + 1] + 1);
  }
  return layout;
}

// The field holds the pseudo-header's sum beforehand.
void complete_checksum(std::span<std::uint8_t> transport, std::size_t offset) {
  const std::uint16_t checksum = 0xFFFF ^ ones_sum(transport);
  const bool zero_means_none = offset == kUdpChecksumOffset;
  store16(&transport[offset], checksum == 0 && zero_means_none ? 0xFFFF : checksum);
}

void complete_crc32c(std::span<std::uint8_t> sctp) {
  constexpr std::uint32_t kReflectedPolynomial = 0x82F63B78;
  store32(&sctp[kSctpChecksumOffset], 0);
  std::uint32_t crc = ~0U;
  for (const std::uint8_t byte : sctp) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1 ? kReflectedPolynomial : 0);
  }
  store32(&sctp[kSctpChecksumOffset], __builtin_bswap32(~crc));
}

// Sets the IP header's length and identification, and returns the pseudo-header's sum.
std::uint16_t fit_ip_header(std::span<std::uint8_t> segment, const Layout& layout,
                            std::size_t index) {
  std::uint8_t* ip = &segment[layout.network];
  const std::size_t rest = layout.protocol + segment.size() - layout.transport;
  if (!layout.ipv4) {
    store16(ip + 4, segment.size() - layout.network - kIpv6HeaderBytes);
    return ones_sum({ip + 8, 32}, rest);
  }
  store16(ip + 2, segment.size() - layout.network);
  store16(ip + 4, load16(ip + 4) + index);
  seal_ipv4_header(ip);
  return ones_sum({ip + 12, 8}, rest);
}

}  // namespace

bool Offloader::finish(const OffloadRequest& request, std::span<std::uint8_t> frame, Nanos time_ns,
                       FrameSink& sink) {
  if (request.segmentation != 0) return segment(request, frame, time_ns, sink);
  if (request.flags & OffloadRequest::kNeedsChecksum) {
    const bool sctp = request.checksum_offset == kSctpChecksumOffset;
    const std::size_t field_bytes = sctp ? 4 : 2;
    if (field_bytes + request.checksum_start + request.checksum_offset > frame.size()) return false;
    const std::span<std::uint8_t> transport = frame.subspan(request.checksum_start);
    sctp ? complete_crc32c(transport) : complete_checksum(transport, request.checksum_offset);
  }
  sink.accept({frame, time_ns});
  return true;
}

bool Offloader::segment(const OffloadRequest& request, std::span<const std::uint8_t> frame,
                        Nanos time_ns, FrameSink& sink) {
  const bool udp = (request.segmentation & ~OffloadRequest::kEcn) == OffloadRequest::kUdp;
  const std::size_t least_header = udp ? kUdpHeaderBytes : kTcpHeaderBytes;
  const std::optional<Layout> layout = locate_headers(frame);
  if (!layout || layout->protocol != (udp ? kProtocolUdp : kProtocolTcp)) return false;
  // A checksum that starts deeper belongs to a packet inside a tunnel.
  if ((request.flags & OffloadRequest::kNeedsChecksum) &&
      request.checksum_start != layout->transport)
    return false;
  if (layout->transport + least_header > frame.size() || request.segment_bytes == 0) return false;
  const std::size_t tcp_header = udp ? 0 : std::size_t{4} * (frame[layout->transport + 12] >> 4);
  const std::size_t headers = layout->transport + std::max(least_header, tcp_header);
  if (headers >= frame.size() || headers + request.segment_bytes > segment_.size()) return false;

  // There CWR is said once. Under Accurate ECN it is a bit of a counter that every segment carries.
  const bool is_classic_ecn = (request.segmentation & OffloadRequest::kEcn) != 0;
  const std::span<const std::uint8_t> payload = frame.subspan(headers);
  for (std::size_t sent = 0, index = 0; sent < payload.size(); ++index) {
    const std::size_t bytes = std::min<std::size_t>(request.segment_bytes, payload.size() - sent);
    const std::span<std::uint8_t> segment(segment_.data(), headers + bytes);
    std::memcpy(segment.data(), frame.data(), headers);
    std::memcpy(&segment[headers], &payload[sent], bytes);
    const std::span<std::uint8_t> transport = segment.subspan(layout->transport);
    if (udp) {
      store16(&transport[kUdpLengthOffset], transport.size());
    } else {
      store32(&transport[4], load32(&transport[4]) + static_cast<std::uint32_t>(sent));
      if (index > 0 && is_classic_ecn) transport[kTcpFlagsOffset] &= ~kTcpCwr;
      if (sent + bytes < payload.size()) transport[kTcpFlagsOffset] &= ~(kTcpFin | kTcpPush);
    }
    const std::size_t checksum_offset = udp ? kUdpChecksumOffset : kTcpChecksumOffset;
    store16(&transport[checksum_offset], fit_ip_header(segment, *layout, index));
    complete_checksum(transport, checksum_offset);
    sink.accept({segment, time_ns});
    sent += bytes;
  }
  return true;
}

}  // namespace burette::host
