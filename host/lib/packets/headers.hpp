// Reads and writes the fields of Ethernet, IP, TCP and UDP headers.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>

namespace burette::host {

inline constexpr std::size_t kEtherTypeOffset = 12;
inline constexpr std::size_t kVlanTagBytes = 4;
inline constexpr std::size_t kIpv4HeaderBytes = 20;
inline constexpr std::size_t kIpv6HeaderBytes = 40;
inline constexpr std::size_t kUdpHeaderBytes = 8;
inline constexpr std::size_t kTcpHeaderBytes = 20;

inline constexpr std::uint16_t kEtherTypeIpv4 = 0x0800;
inline constexpr std::uint16_t kEtherTypeIpv6 = 0x86DD;
inline constexpr std::uint16_t kEtherTypeVlan = 0x8100;
inline constexpr std::uint16_t kEtherTypeServiceVlan = 0x88A8;
inline constexpr std::uint8_t kProtocolTcp = 6;
inline constexpr std::uint8_t kProtocolUdp = 17;

inline constexpr std::size_t kUdpLengthOffset = 4;
inline constexpr std::size_t kUdpChecksumOffset = 6;
inline constexpr std::size_t kTcpSequenceOffset = 4;
inline constexpr std::size_t kTcpFlagsOffset = 13;
inline constexpr std::size_t kTcpChecksumOffset = 16;
inline constexpr std::uint8_t kTcpFin = 0x01;
inline constexpr std::uint8_t kTcpSyn = 0x02;
inline constexpr std::uint8_t kTcpPush = 0x08;
inline constexpr std::uint8_t kTcpAck = 0x10;
inline constexpr std::uint8_t kTcpCwr = 0x80;

inline std::uint16_t load16(const std::uint8_t* at) { return at[0] << 8 | at[1]; }
inline std::uint32_t load32(const std::uint8_t* at) {
  return static_cast<std::uint32_t>(load16(at)) << 16 | load16(at + 2);
}

inline void store16(std::uint8_t* at, std::size_t value) {
  at[0] = static_cast<std::uint8_t>(value >> 8);
  at[1] = static_cast<std::uint8_t>(value);
}
inline void store32(std::uint8_t* at, std::uint32_t value) {
  store16(at, value >> 16);
  store16(at + 2, value);
}

inline std::size_t vlan_tags_bytes(std::span<const std::uint8_t> frame) {
  std::size_t at = kEtherTypeOffset;
  while (at + 2 <= frame.size() &&
         (load16(&frame[at]) == kEtherTypeVlan || load16(&frame[at]) == kEtherTypeServiceVlan)) {
    at += kVlanTagBytes;
  }
  return at - kEtherTypeOffset;
}

// The one's complement sum of RFC 1071, plus `sum`, folded to 16 bits. For under 256 kB.
inline std::uint16_t ones_sum(std::span<const std::uint8_t> bytes, std::uint64_t sum = 0) {
  static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
  const auto fold = [](std::uint64_t wide) {
    while (wide >> 16) wide = (wide & 0xFFFF) + (wide >> 16);
    return static_cast<std::uint16_t>(wide);
  };
  // The sum does not depend on byte order, so add native words and swap once.
  // Their upper halves are summed apart, which recovers the carries without wider lanes.
  std::uint32_t wrapped = 0;
  std::uint32_t upper = 0;
  const std::size_t words = bytes.size() / 4;
#pragma GCC unroll 4
  for (std::size_t index = 0; index < words; ++index) {
    std::uint32_t word = 0;
    std::memcpy(&word, &bytes[4 * index], 4);
    wrapped += word;
    upper += word >> 16;
  }
  std::uint64_t native = std::uint64_t{upper} + (wrapped - (upper << 16));
  for (std::size_t at = 4 * words; at < bytes.size(); ++at) native += bytes[at] << (at % 2 * 8);
  return fold(sum + __builtin_bswap16(fold(native)));
}

inline std::size_t ipv4_header_bytes(const std::uint8_t* header) {
  return std::size_t{4} * (header[0] & 0x0F);
}

inline void seal_ipv4_header(std::uint8_t* header) {
  constexpr std::size_t kChecksumOffset = 10;
  store16(header + kChecksumOffset, 0);
  store16(header + kChecksumOffset, 0xFFFF ^ ones_sum({header, ipv4_header_bytes(header)}));
}

}  // namespace burette::host
