#include "lib/packets/coalescer.hpp"

#include <utility>

#include "lib/packets/headers.hpp"

namespace burette::host {
namespace {

std::uint16_t pseudo_header_sum(std::span<const std::uint8_t> packet, const TcpSegment& segment) {
  return ones_sum(segment.ipv4 ? packet.subspan(12, 8) : packet.subspan(8, 32),
                  kProtocolTcp + packet.size() - segment.tcp_offset);
}

// A joined packet gets new checksums, which must not hide damage from earlier.
bool is_intact(std::span<const std::uint8_t> packet, const TcpSegment& segment) {
  return (!segment.ipv4 || ones_sum(packet.first(segment.tcp_offset)) == 0xFFFF) &&
         ones_sum(packet.subspan(segment.tcp_offset), pseudo_header_sum(packet, segment)) == 0xFFFF;
}

}  // namespace

std::optional<TcpSegment> TcpSegment::find(std::span<const std::uint8_t> packet) {
  if (packet.size() < kIpv4HeaderBytes + kTcpHeaderBytes) return {};
  const bool ipv4 = packet[0] >> 4 == 4;
  constexpr std::uint16_t kFragmentBits = 0x3FFF;
  if (ipv4 ? packet[9] != kProtocolTcp || load16(&packet[2]) != packet.size() ||
                 (load16(&packet[6]) & kFragmentBits) != 0
           : packet[0] >> 4 != 6 || packet[6] != kProtocolTcp ||
                 load16(&packet[4]) + kIpv6HeaderBytes != packet.size()) {
    return {};
  }
  const std::size_t tcp = ipv4 ? ipv4_header_bytes(packet.data()) : kIpv6HeaderBytes;
  if (tcp < kIpv4HeaderBytes || tcp + kTcpHeaderBytes > packet.size()) return {};
  const std::size_t payload = tcp + std::size_t{4} * (packet[tcp + 12] >> 4);
  if (payload < tcp + kTcpHeaderBytes || payload > packet.size()) return {};
  return TcpSegment{ipv4, packet[tcp + kTcpFlagsOffset], tcp, payload};
}

bool Coalescer::add(std::span<const std::uint8_t> packet) {
  const auto segment = TcpSegment::find(packet);
  if (!segment || (segment->flags & ~kTcpPush) != kTcpAck ||
      segment->payload_offset == packet.size() ||
      !(empty() ? packet.size() <= bytes_.size() : continues(packet, *segment)) ||
      !is_intact(packet, *segment)) {
    return false;
  }
  const std::size_t payload_bytes = packet.size() - segment->payload_offset;
  if (empty()) {
    first_ = *segment;
    segment_bytes_ = payload_bytes;
  } else {
    packet = packet.last(payload_bytes);
  }
  std::memcpy(&bytes_[size_], packet.data(), packet.size());
  size_ += packet.size();
  ++segments_;
  bytes_[first_.tcp_offset + kTcpFlagsOffset] |= segment->flags;
  closed_ = payload_bytes < segment_bytes_ || (segment->flags & kTcpPush) != 0;
  return true;
}

bool Coalescer::continues(std::span<const std::uint8_t> packet, const TcpSegment& next) const {
  const std::size_t tcp = first_.tcp_offset;
  const std::size_t payload_bytes = packet.size() - next.payload_offset;
  if (closed_ || next.tcp_offset != tcp || next.payload_offset != first_.payload_offset ||
      payload_bytes > segment_bytes_ || size_ + payload_bytes > bytes_.size()) {
    return false;
  }
  const auto same = [&](std::size_t from, std::size_t to) {
    return std::memcmp(packet.data() + from, &bytes_[from], to - from) == 0;
  };
  const bool same_ip =
      first_.ipv4
          ? same(0, 2) && same(6, 10) && same(12, tcp) &&
                load16(&packet[4]) == static_cast<std::uint16_t>(load16(&bytes_[4]) + segments_)
          : same(0, 4) && same(6, tcp);
  const auto sequence = static_cast<std::uint32_t>(load32(&bytes_[tcp + kTcpSequenceOffset]) +
                                                   size_ - first_.payload_offset);
  // All of the TCP header but the sequence number, the flags and the checksum.
  return same_ip && load32(&packet[tcp + kTcpSequenceOffset]) == sequence && same(tcp, tcp + 4) &&
         same(tcp + 8, tcp + kTcpFlagsOffset) && same(tcp + 14, tcp + kTcpChecksumOffset) &&
         same(tcp + 18, first_.payload_offset);
}

Coalescer::Joined Coalescer::take() {
  constexpr std::uint8_t kNeedsChecksum = 1, kSegmentTcp4 = 1, kSegmentTcp6 = 4;
  const std::span<std::uint8_t> packet(bytes_.data(), std::exchange(size_, 0));
  const std::size_t segments = std::exchange(segments_, 0);
  if (segments == 1) return {{}, packet, 1};
  if (first_.ipv4) {
    store16(&packet[2], packet.size());
    seal_ipv4_header(packet.data());
  } else {
    store16(&packet[4], packet.size() - kIpv6HeaderBytes);
  }
  store16(&packet[first_.tcp_offset + kTcpChecksumOffset], pseudo_header_sum(packet, first_));
  return {{kNeedsChecksum, first_.ipv4 ? kSegmentTcp4 : kSegmentTcp6,
           static_cast<std::uint16_t>(first_.payload_offset),
           static_cast<std::uint16_t>(segment_bytes_),
           static_cast<std::uint16_t>(first_.tcp_offset), kTcpChecksumOffset},
          packet,
          segments};
}

}  // namespace burette::host
