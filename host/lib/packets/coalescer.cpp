#include "lib/packets/coalescer.hpp"

#include <utility>

#include "lib/packets/headers.hpp"

namespace burette::host {
namespace {

// The most that every kernel will cut a UDP frame into.
constexpr std::size_t kMostDatagrams = 64;

std::uint16_t pseudo_header_sum(std::span<const std::uint8_t> packet, const Segment& segment) {
  return ones_sum(segment.ipv4 ? packet.subspan(12, 8) : packet.subspan(8, 32),
                  (segment.is_udp ? kProtocolUdp : kProtocolTcp) + packet.size() - segment.offset);
}

// A joined packet gets new checksums, which must not hide damage from earlier.
bool is_intact(std::span<const std::uint8_t> packet, const Segment& segment) {
  return (!segment.ipv4 || ones_sum(packet.first(segment.offset)) == 0xFFFF) &&
         ones_sum(packet.subspan(segment.offset), pseudo_header_sum(packet, segment)) == 0xFFFF;
}

}  // namespace

std::optional<Segment> Segment::find(std::span<const std::uint8_t> packet) {
  if (packet.size() < kIpv4HeaderBytes + kUdpHeaderBytes) return {};
  const bool ipv4 = packet[0] >> 4 == 4;
  constexpr std::uint16_t kFragmentBits = 0x3FFF;
  if (ipv4 ? load16(&packet[2]) != packet.size() || (load16(&packet[6]) & kFragmentBits) != 0
           : packet[0] >> 4 != 6 || load16(&packet[4]) + kIpv6HeaderBytes != packet.size()) {
    return {};
  }
  const std::uint8_t protocol = packet[ipv4 ? 9 : 6];
  const std::size_t at = ipv4 ? ipv4_header_bytes(packet.data()) : kIpv6HeaderBytes;
  if (at < kIpv4HeaderBytes || at + kUdpHeaderBytes > packet.size()) return {};
  if (protocol == kProtocolUdp && at + load16(&packet[at + kUdpLengthOffset]) == packet.size()) {
    return Segment{ipv4, true, 0, at, at + kUdpHeaderBytes};
  }
  if (protocol != kProtocolTcp || at + kTcpHeaderBytes > packet.size()) return {};
  const std::size_t payload = at + std::size_t{4} * (packet[at + 12] >> 4);
  if (payload < at + kTcpHeaderBytes || payload > packet.size()) return {};
  return Segment{ipv4, false, packet[at + kTcpFlagsOffset], at, payload};
}

bool Coalescer::add(std::span<const std::uint8_t> packet) {
  const auto segment = Segment::find(packet);
  if (!segment || segment->payload_offset == packet.size()) return false;
  // A datagram without a checksum would gain one.
  const bool may_join =
      segment->is_udp ? joins_udp_ && load16(&packet[segment->offset + kUdpChecksumOffset]) != 0
                      : (segment->flags & ~kTcpPush) == kTcpAck;
  if (!may_join || !(empty() ? packet.size() <= bytes_.size() : continues(packet, *segment)) ||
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
  const bool pushes = (segment->flags & kTcpPush) != 0;
  if (pushes) bytes_[first_.offset + kTcpFlagsOffset] |= kTcpPush;
  closed_ =
      payload_bytes < segment_bytes_ || pushes || (first_.is_udp && segments_ == kMostDatagrams);
  return true;
}

bool Coalescer::continues(std::span<const std::uint8_t> packet, const Segment& next) const {
  const std::size_t at = first_.offset;
  const std::size_t payload_bytes = packet.size() - next.payload_offset;
  if (closed_ || next.offset != at || next.payload_offset != first_.payload_offset ||
      payload_bytes > segment_bytes_ || size_ + payload_bytes > bytes_.size()) {
    return false;
  }
  const auto same = [&](std::size_t from, std::size_t to) {
    return std::memcmp(packet.data() + from, &bytes_[from], to - from) == 0;
  };
  const bool same_flow =
      same(at, at + 4) &&
      (first_.ipv4
           ? same(0, 2) && same(6, 10) && same(12, at) &&
                 load16(&packet[4]) == static_cast<std::uint16_t>(load16(&bytes_[4]) + segments_)
           : same(0, 4) && same(6, at));
  if (!same_flow || first_.is_udp) return same_flow;
  const auto sequence = static_cast<std::uint32_t>(load32(&bytes_[at + kTcpSequenceOffset]) +
                                                   size_ - first_.payload_offset);
  // All of the TCP header but the sequence number, the flags and the checksum.
  return load32(&packet[at + kTcpSequenceOffset]) == sequence &&
         same(at + 8, at + kTcpFlagsOffset) && same(at + 14, at + kTcpChecksumOffset) &&
         same(at + 18, first_.payload_offset);
}

Coalescer::Joined Coalescer::take() {
  const std::span<std::uint8_t> packet(bytes_.data(), std::exchange(size_, 0));
  const std::size_t segments = std::exchange(segments_, 0);
  if (segments == 1) return {{}, packet, 1};
  if (first_.ipv4) {
    store16(&packet[2], packet.size());
    seal_ipv4_header(packet.data());
  } else {
    store16(&packet[4], packet.size() - kIpv6HeaderBytes);
  }
  OffloadRequest request{OffloadRequest::kNeedsChecksum,
                         first_.ipv4 ? OffloadRequest::kTcp4 : OffloadRequest::kTcp6,
                         static_cast<std::uint16_t>(first_.payload_offset),
                         static_cast<std::uint16_t>(segment_bytes_),
                         static_cast<std::uint16_t>(first_.offset),
                         kTcpChecksumOffset};
  if (first_.is_udp) {
    request.segmentation = OffloadRequest::kUdp;
    request.checksum_offset = kUdpChecksumOffset;
    store16(&packet[first_.offset + kUdpLengthOffset], packet.size() - first_.offset);
  }
  store16(&packet[first_.offset + request.checksum_offset], pseudo_header_sum(packet, first_));
  return {request, packet, segments};
}

}  // namespace burette::host
