// How packets and time cross a kernel's boundary.
//
// A packet is an envelope followed by the beats of its body. The wire header travels in the
// envelope, so that bodies are aligned and no kernel shifts bytes. A kernel writes to any `Out`
// with
//
//   void begin(const Envelope&, Beat* body);
//   void put(unsigned number, const Mac::Word&);  // numbers count up from 0
//   void end();
//   void forget(const Beat* first);
//
// By `end`, the beats also lie at `body` in the kernel's memory, and all but the first kHeadBytes
// of the beat before them are the host's. So it can ignore `put`, and use the packet in place.
// `forget` says that no body will be read again from that symbol on, or with null, none at all.
#pragma once

#include <cstdint>

#include "kernels/settings.hpp"
#include "kernels/wire.hpp"

namespace burette {
namespace codec {

constexpr unsigned kBeatBytes = 64;

// Bytes past the end of a packet are zero.
struct Beat {
  std::uint8_t bytes[kBeatBytes];
};

constexpr unsigned beats_for(unsigned bytes) { return (bytes + kBeatBytes - 1) / kBeatBytes; }

constexpr unsigned kMaxBodyBeats = beats_for(kMaxPacketBytes);

struct Envelope {
  Prefix prefix;
  unsigned prefix_bytes;
  unsigned body_bytes;
  std::uint64_t time_ns;
};

// What a kernel's `begin` says of a packet. The caller hands it back with each beat and with `end`,
// and so it can stay in registers.
struct Intake {
  unsigned bytes = 0;         // how many of the packet's last bytes to `put`; 0 if it is dropped
  std::uint32_t address = 0;  // in the kernel's store, of the beat before the body
  unsigned rows = 0;          // of the encoder's running sums that it joins, and at which index
  unsigned index = 0;
  bool passes = false;  // it is not read after `end`
};

constexpr std::uint64_t kNeverNs = UINT64_MAX;

// Saturates, so that a deadline beyond the clock's end does not fall into the past.
constexpr std::uint64_t after(std::uint64_t time_ns, std::uint64_t delay_ns) {
  return delay_ns > kNeverNs - time_ns ? kNeverNs : time_ns + delay_ns;
}

}  // namespace codec
}  // namespace burette
