// The datagrams between the link tester's client and server. Numbers are big-endian.
//
//   request                        answer, always shorter
//   ping   index, packets to come  pong    index, when the ping came, when the pong left, drops
//                                  busy    another client's test is running
//   data   index, padding          none
//   fetch  index, padding          report  index, an arrival for each data packet from that index
//   close                          none
//
// The server counts time from the ping that opened the test.
#pragma once

#include <endian.h>

#include <cstddef>
#include <cstdint>

namespace burette::linktest {

inline constexpr std::uint32_t kMostPackets = 4'000'000;
inline constexpr std::size_t kMostPayloadBytes = 1472;

// In 32 bits this spans 274 s. An arrival of 0 says that the packet never came.
inline constexpr std::uint64_t kArrivalUnitNs = 64;

class Big32 {
 public:
  Big32(std::uint32_t value = 0) : stored_(htobe32(value)) {}
  operator std::uint32_t() const { return be32toh(stored_); }

 private:
  std::uint32_t stored_;
};

// The upper bytes spell "BLT", and keep stray datagrams out.
enum Kind : std::uint32_t { kPing = 0x424C5410, kPong, kBusy, kData, kFetch, kReport, kClose };

struct Header {
  Big32 kind;
  Big32 test;  // drawn by the client
  Big32 index;
};

struct Pong {
  Header header;
  Big32 received;
  Big32 answered;
  Big32 socket_drops;
};

struct Ping {
  Header header;
  Big32 packets;
  Big32 padding[3];
};

static_assert(sizeof(Pong) < sizeof(Ping));

struct Datagram {
  Header header;
  Big32 words[(kMostPayloadBytes - sizeof(Header)) / sizeof(Big32)];
};

// As many as leave the report shorter than the fetch.
constexpr std::size_t arrivals_in_report(std::size_t fetch_bytes) {
  return (fetch_bytes - sizeof(Header) - 1) / sizeof(Big32);
}

}  // namespace burette::linktest
