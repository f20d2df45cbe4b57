// The header and the symbol head of docs/wire-format.md, to and from bytes.
#pragma once

#include <cstdint>

namespace burette::codec {

inline constexpr unsigned kHeaderBytes = 8;
inline constexpr unsigned kHeadBytes = 4;  // a symbol's length and sequence number
inline constexpr unsigned kRepairPrefixBytes = kHeaderBytes + kHeadBytes;

// The first byte: version 1 and the type.
inline constexpr std::uint8_t kSourceKind = 0x10;
inline constexpr std::uint8_t kRepairKind = 0x11;

// A run in the top 8 bits and a generation in the rest.
using Tag = std::uint32_t;
inline constexpr Tag kGenerationMask = 0xffffff;

constexpr Tag make_tag(unsigned run, std::uint32_t generation) {
  return run << 24 | (generation & kGenerationMask);
}

constexpr bool same_run(Tag a, Tag b) { return a >> 24 == b >> 24; }

// How many generations `to` lies after `from`, going forward through the wrap.
constexpr std::uint32_t generations_between(Tag from, Tag to) {
  return (to - from) & kGenerationMask;
}

// The header and, in a repair packet, the coded head.
struct Prefix {
  std::uint8_t bytes[kRepairPrefixBytes];
};

struct Header {
  std::uint8_t kind;
  std::uint8_t index_or_size;
  std::uint16_t sequence_or_key;
  Tag tag;
};

constexpr std::uint16_t read16(const std::uint8_t* bytes) {
  return static_cast<std::uint16_t>(bytes[0] << 8 | bytes[1]);
}

constexpr void write16(std::uint8_t* bytes, unsigned value) {
  bytes[0] = static_cast<std::uint8_t>(value >> 8);
  bytes[1] = static_cast<std::uint8_t>(value);
}

constexpr Header read_header(const Prefix& prefix) {
  return {prefix.bytes[0], prefix.bytes[1], read16(&prefix.bytes[2]),
          Tag{read16(&prefix.bytes[4])} << 16 | read16(&prefix.bytes[6])};
}

constexpr Prefix write_header(const Header& header) {
  Prefix prefix{{header.kind, header.index_or_size}};
  write16(&prefix.bytes[2], header.sequence_or_key);
  write16(&prefix.bytes[4], header.tag >> 16);
  write16(&prefix.bytes[6], header.tag);
  return prefix;
}

}  // namespace burette::codec
