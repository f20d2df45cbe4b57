// Between AXI-Stream, where a packet's bytes run on, and the kernels, where its body is aligned.
#pragma once

#include <cstdint>

#include "kernels/beat.hpp"
#include "kernels/extremes.hpp"
#include "vitis/tops.hpp"

namespace burette {
namespace vitis {

using codec::Beat;
using codec::kBeatBytes;
using codec::kHeaderBytes;
using codec::kRepairPrefixBytes;

// The first `bytes` of the beat that starts `kOffset` into `low`, and zeros after them.
template <unsigned kOffset>
Beat window(Beat low, Beat high, unsigned bytes) {
  Beat beat;
  for (unsigned i = 0; i < kBeatBytes; ++i) {
#pragma HLS unroll
    const unsigned at = (i + kOffset) % kBeatBytes;
    const std::uint8_t byte = i + kOffset < kBeatBytes ? low.bytes[at] : high.bytes[at];
    beat.bytes[i] = i < bytes ? byte : 0;
  }
  return beat;
}

inline Beat beat_of(const Transfer& transfer) {
  Beat beat;
  for (int i = 0; i < int{kBeatBytes}; ++i) {
#pragma HLS unroll
    beat.bytes[i] = static_cast<std::uint8_t>(transfer.data.range(8 * i + 7, 8 * i).to_uint64());
  }
  return beat;
}

inline codec::Prefix prefix_of(const Beat& first) {
  codec::Prefix prefix{};
  for (unsigned i = 0; i < kRepairPrefixBytes; ++i) {
#pragma HLS unroll
    if (i < kHeaderBytes) {
      prefix.header = prefix.header << 8 | first.bytes[i];
    } else {
      prefix.head = prefix.head << 8 | first.bytes[i];
    }
  }
  return prefix;
}

// A kernel's `Out`. It puts the prefix before the body, which moves the body along by 8 or 12.
class Sender {
 public:
  explicit Sender(Stream& stream) : stream_(stream) {}

  void begin(const codec::Envelope& envelope, Beat* /*body*/) {
    prefix_bytes_ = envelope.prefix_bytes;
    size_ = left_ = envelope.prefix_bytes + envelope.body_bytes;
    time_ns_ = envelope.time_ns;
    // The prefix is the tail of a beat before the first.
    const bool has_head = prefix_bytes_ == kRepairPrefixBytes;
    const codec::Prefix& prefix = envelope.prefix;
    const std::uint64_t tail = has_head ? prefix.header << 32 | prefix.head : prefix.header;
    Beat before{};
    for (unsigned i = 0; i < kRepairPrefixBytes; ++i) {
#pragma HLS unroll
      const std::uint64_t bits = i < 8 ? tail >> 8 * i : prefix.header >> 8 * (i - 4);
      before.bytes[kBeatBytes - 1 - i] = static_cast<std::uint8_t>(bits);
    }
    previous_ = before;
  }

  void forget(const Beat* /*first*/) {}

  void put(unsigned /*number*/, const Beat& beat) {
    const Beat shifted = prefix_bytes_ == 0 ? beat
                         : prefix_bytes_ == kHeaderBytes
                             ? window<kBeatBytes - kHeaderBytes>(previous_, beat, left_)
                             : window<kBeatBytes - kRepairPrefixBytes>(previous_, beat, left_);
    Transfer transfer;
    for (int i = 0; i < int{kBeatBytes}; ++i) {
#pragma HLS unroll
      transfer.data.range(8 * i + 7, 8 * i) = shifted.bytes[i];
      transfer.keep.range(i, i) = static_cast<unsigned>(i) < left_;
    }
    transfer.strb = transfer.keep;
    transfer.user.range(15, 0) = size_;
    transfer.user.range(79, 16) = time_ns_;
    transfer.last = left_ <= kBeatBytes;
    stream_.write(transfer);
    left_ -= codec::min_of(left_, kBeatBytes);
    previous_ = beat;
  }

  void end() {
    if (left_ != 0) put(0, Beat{});
  }

 private:
  Stream& stream_;
  Beat previous_{};
  unsigned prefix_bytes_ = 0;
  unsigned size_ = 0;
  unsigned left_ = 0;
  std::uint64_t time_ns_ = 0;
};

// One packet or tick of the input. Its size is what counts: if TLAST comes early, zeros make up the
// rest, and if it comes late, what is over is dropped.
class Arrival {
 public:
  explicit Arrival(const Transfer& first)
      : beat_(beat_of(first)),
        size_(static_cast<unsigned>(first.user.range(15, 0).to_uint64())),
        time_ns_(first.user.range(79, 16).to_uint64()),
        ended_(first.last.to_uint64() != 0) {}

  std::uint64_t time_ns() const { return time_ns_; }

  // Reads up to TLAST. False if that was not where the size put it.
  template <class Kernel>
  bool feed(Kernel& kernel, Stream& in, Sender& sender) {
    const unsigned transfers = codec::max_of(codec::beats_for(size_), 1U);
    if (size_ == 0) {
      kernel.advance(time_ns_, sender);
    } else {
      const codec::Intake intake = kernel.begin(prefix_of(beat_), size_, time_ns_, sender);
      const unsigned beats = codec::beats_for(intake.bytes);
      for (unsigned number = 0; number < codec::kMaxBodyBeats && number < beats; ++number) {
#pragma HLS pipeline II = 1
        const Beat next = !ended_ && number + 1 < transfers ? read(in) : Beat{};
        const unsigned left = intake.bytes - number * kBeatBytes;
        kernel.put(intake, number, body(size_ - intake.bytes, next, left), sender);
        beat_ = next;
      }
      if (beats != 0) kernel.end(intake, sender);
    }
    while (!ended_) {
#pragma HLS pipeline II = 1
#pragma HLS loop_tripcount max = 24
      read(in);
    }
    return transfers_ == transfers;
  }

 private:
  Beat read(Stream& in) {
    const Transfer transfer = in.read();
    ended_ = transfer.last.to_uint64() != 0;
    ++transfers_;
    return beat_of(transfer);
  }

  Beat body(unsigned prefix_bytes, const Beat& next, unsigned bytes) const {
    if (prefix_bytes == 0) return window<0>(beat_, next, bytes);
    return prefix_bytes == kHeaderBytes ? window<kHeaderBytes>(beat_, next, bytes)
                                        : window<kRepairPrefixBytes>(beat_, next, bytes);
  }

  Beat beat_;
  unsigned size_;
  std::uint64_t time_ns_;
  bool ended_;
  unsigned transfers_ = 1;
};

}  // namespace vitis
}  // namespace burette
