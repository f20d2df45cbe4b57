// The header and the symbol head of docs/reference/wire-format.md.
#pragma once

#include <cstdint>

namespace burette {
namespace codec {

constexpr unsigned kHeaderBytes = 8;
constexpr unsigned kHeadBytes = 4;
constexpr unsigned kRepairPrefixBytes = kHeaderBytes + kHeadBytes;

// The first byte: version 1 and the type.
constexpr std::uint8_t kSourceKind = 0x10;
constexpr std::uint8_t kRepairKind = 0x11;
constexpr std::uint8_t kControlKind = 0x12;
constexpr std::uint8_t kUncodedKind = 0x13;
// Of the code with memory. Their tags hold a sequence number in place of a generation.
constexpr std::uint8_t kWindowSourceKind = 0x14;
constexpr std::uint8_t kWindowRepairKind = 0x15;

constexpr bool has_window(std::uint8_t kind) { return (kind | 1) == kWindowRepairKind; }
constexpr bool is_repair(std::uint8_t kind) {
  return kind == kRepairKind || kind == kWindowRepairKind;
}

// In sequence numbers. A longer gap is an outage, and is not waited for.
constexpr unsigned kMaxGap = 4096;

// The second byte of a control packet.
enum Control : std::uint8_t { kKeepalive, kInitiation, kResponse, kReport, kPiece };

// A run in the top 8 bits and a generation in the rest.
using Tag = std::uint32_t;
constexpr Tag kGenerationMask = 0xffffff;

constexpr Tag make_tag(unsigned run, std::uint32_t generation) {
  return run << 24 | (generation & kGenerationMask);
}

constexpr Tag later(Tag tag, std::uint32_t generations) {
  return make_tag(tag >> 24, tag + generations);
}

constexpr bool same_run(Tag a, Tag b) { return a >> 24 == b >> 24; }

// How many generations `to` lies after `from`, going forward through the wrap.
constexpr std::uint32_t generations_between(Tag from, Tag to) {
  return (to - from) & kGenerationMask;
}

// A symbol's length in the top 16 bits, and its header's bytes 2 and 3 in the rest.
using Head = std::uint32_t;

constexpr Head make_head(unsigned bytes, std::uint16_t sequence) { return bytes << 16 | sequence; }

// What comes before a packet's body, most significant byte first.
struct Prefix {
  std::uint64_t header;
  Head head;  // coded, and in repair packets only
};

struct Header {
  std::uint8_t kind;
  std::uint8_t index_or_size;
  std::uint16_t sequence_or_key;
  Tag tag;
};

constexpr Header unpack(std::uint64_t header) {
  return {static_cast<std::uint8_t>(header >> 56), static_cast<std::uint8_t>(header >> 48),
          static_cast<std::uint16_t>(header >> 32), static_cast<Tag>(header)};
}

constexpr std::uint64_t pack(const Header& header) {
  return std::uint64_t{header.kind} << 56 | std::uint64_t{header.index_or_size} << 48 |
         std::uint64_t{header.sequence_or_key} << 32 | header.tag;
}

}  // namespace codec
}  // namespace burette
