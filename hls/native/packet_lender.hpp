// Takes a kernel's output, and lends the sink each packet where it lies: in the kernel's memory,
// or in the buffer that the caller has lent.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/beat.hpp"
#include "native/codec.hpp"
#include "native/loans.hpp"
#include "native/prefix_bytes.hpp"

namespace burette::codec {

class PacketLender {
 public:
  explicit PacketLender(PacketSink& sink) : sink_(sink) {}

  void begin(const Envelope& envelope, Beat* body) {
    static_assert(kHeadBytes + kHeadroomBytes + kRepairPrefixBytes <= kBeatBytes);
    body_ = body;
    header_ = envelope.prefix.header;
    time_ns_ = envelope.time_ns;
    head_ = envelope.prefix.head;
    prefix_bytes_ = envelope.prefix_bytes;
    body_bytes_ = envelope.body_bytes;
  }

  void put(unsigned /*number*/, const auto& /*beat*/) {}

  // Only now is it known whether an encoder's packet is on loan. Repair never is.
  void end() {
    std::uint8_t* lent = prefix_bytes_ == kRepairPrefixBytes ? nullptr : Loans::body_of(body_ - 1);
    std::uint8_t* start = (lent ? lent : reinterpret_cast<std::uint8_t*>(body_)) - prefix_bytes_;
    write_prefix(start, {header_, head_}, prefix_bytes_);
    sink_.accept({start, prefix_bytes_ + body_bytes_}, time_ns_);
  }

  void forget(const Beat* first) { loans_.forget(first); }
  Loans& loans() { return loans_; }

 private:
  PacketSink& sink_;
  // Not an Envelope: to copy one whole, just after its fields were written, stalls the processor.
  Beat* body_ = nullptr;
  std::uint64_t header_ = 0;
  std::uint64_t time_ns_ = 0;
  Head head_ = 0;
  unsigned prefix_bytes_ = 0;
  unsigned body_bytes_ = 0;
  Loans loans_;
};

}  // namespace burette::codec
