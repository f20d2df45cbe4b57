// The chip's decoder: UDP payloads in, IP packets out. It stores no source packet. Each goes
// straight through, and is added to the same sums as in the encoder. Adding a repair packet to its
// row then cancels all but the missing packets.
#pragma once

#include <cstdint>

#include "chip/elimination.hpp"
#include "chip/generations.hpp"
#include "chip/messages.hpp"
#include "chip/sums.hpp"

namespace burette {
namespace chip {

class Decoder {
 public:
  // Takes one message, and sends all that follows from it.
  template <class In, class Out>
  BURETTE_INLINE void serve(In& in, Out& out) {
    const unsigned bytes = bytes_of(read_word(in));
    if (bytes == 0) return;
    unsigned beats = beats_for(bytes);
    Verdict verdict{kTruncated, false};
    if (bytes >= codec::kHeaderBytes) {
      header_ = codec::unpack(swapped(read_word(in)));
      beats -= beats_for(codec::kHeaderBytes);
      verdict = judge(bytes);
    }
    const bool is_delivered = verdict.event == kSource || verdict.event == kUncoded;
    write_word(out, notice(verdict.event, is_delivered ? body_bytes_ : 0, header_.sequence_or_key));
    if (!verdict.is_summed) {
      relay(in, out, beats, is_delivered);
    } else {
      is_delivered ? sum_source(in, out) : sum_repair(beats, in);
      const unsigned filled = beats_for(body_bytes_) + 1;
      if (filled > generation_.filled_beats) generation_.filled_beats = filled;
      if (plan_recovery()) recover(out);
    }
    if (is_open_) generations_.save(generation_);
    is_open_ = false;
  }

 private:
  struct Verdict {
    Event event;
    bool is_summed;
  };

  BURETTE_INLINE Verdict judge(unsigned bytes) {
    const bool is_repair = header_.kind == codec::kRepairKind;
    const bool is_uncoded = header_.kind == codec::kUncodedKind;
    if (!is_repair && !is_uncoded && header_.kind != codec::kSourceKind) return {kUnknown, false};
    const unsigned prefix_bytes = is_repair ? codec::kRepairPrefixBytes : codec::kHeaderBytes;
    if (bytes <= prefix_bytes) return {kTruncated, false};
    body_bytes_ = bytes - prefix_bytes;
    if (body_bytes_ > kMaxPacketBytes) return {kOversize, false};
    if (is_uncoded) return {kUncoded, false};
    if (header_.index_or_size == (is_repair ? 0 : 255)) return {kInconsistent, false};
    is_open_ = generations_.open(header_.tag, generation_);
    // A late source packet is more likely new than a copy.
    if (!is_open_) return {is_repair ? kLate : kSource, false};
    const Event event = is_repair ? judge_repair() : judge_source();
    return {event, event == kSource || event == kRepairTaken};
  }

  BURETTE_INLINE Event judge_source() {
    Generation& generation = generation_;
    const std::uint8_t index = header_.index_or_size;
    if (generations_.has(header_.tag, index)) return kDuplicate;
    generations_.add(header_.tag, index);
    // A source packet is of use by itself, so it outweighs repair that disagrees with it.
    if (index >= generation.size || body_bytes_ > generation.repair_bytes) {
      generation.forget_repair();
    }
    ++generation.sources;
    if (index >= generation.extent) generation.extent = index + 1;
    if (body_bytes_ > generation.longest_bytes) generation.longest_bytes = body_bytes_;
    return kSource;
  }

  BURETTE_INLINE Event judge_repair() {
    Generation& generation = generation_;
    const std::uint8_t size = header_.index_or_size;
    if (size < generation.extent || body_bytes_ < generation.longest_bytes) return kInconsistent;
    if (size == generation.sources) return kSurplus;
    if (generation.size != 0 &&
        (size != generation.size || body_bytes_ < generation.repair_bytes)) {
      return kInconsistent;
    }
    if (header_.sequence_or_key >= kRows) return kSurplus;
    const auto key = static_cast<std::uint8_t>(1U << header_.sequence_or_key % 8);
    if ((generation.keys & key) != 0) return kDuplicate;
    if (body_bytes_ > generation.repair_bytes) generation.forget_repair();  // it was cut short
    generation.size = size;
    generation.repair_bytes = body_bytes_;
    generation.keys |= key;
    generation.usable_keys |= key;
    ++generation.repairs;
    return kRepairTaken;
  }

  BURETTE_INLINE unsigned address(unsigned number) const {
    return header_.tag % kGenerations * kSymbolBeats | number % kSymbolBeats;
  }

  BURETTE_INLINE void add(unsigned number, Beat beat, Column factors) {
    sums_.add(address(number), Multiples<Beat>(beat), factors, number >= generation_.filled_beats);
  }

  BURETTE_INLINE Beat body_mask(unsigned number) const {
    return number == beats_for(body_bytes_) ? tail_mask(body_bytes_) : ~Beat{0};
  }

  template <class In, class Out>
  BURETTE_INLINE void sum_source(In& in, Out& out) {
    const Column factors = kCoefficients.of[header_.index_or_size];
    Beat beat = head_beat(codec::make_head(body_bytes_, header_.sequence_or_key));
    for (std::uint16_t number = 0;;) {
      add(number, beat, factors);
      if (number++ == beats_for(body_bytes_)) break;
      beat = in.read() & body_mask(number);
      out.write(beat);
    }
  }

  template <class In>
  BURETTE_INLINE void sum_repair(unsigned beats, In& in) {
    Beat earlier = 0;
    for (std::uint16_t number = 0; number <= beats_for(body_bytes_); ++number) {
      const Beat later = number < beats ? in.read() : 0;
      add(number, across(earlier, later) & body_mask(number), unit(header_.sequence_or_key % 8));
      earlier = later;
    }
  }

  BURETTE_INLINE bool plan_recovery() {
    const Generation& generation = generation_;
    if (generation.repairs == 0 || generation.sources + generation.repairs < generation.size) {
      return false;
    }
    elimination_.start(generation.usable_keys);
    for (std::uint8_t index = 0; index != generation.size; ++index) {
      if (!generations_.has(header_.tag, index) && !elimination_.add_missing(index)) return false;
    }
    return true;
  }

  template <class Out>
  BURETTE_INLINE void recover(Out& out) {
    for (std::uint8_t step = 0; step != elimination_.steps(); ++step) {
      const unsigned pivot = elimination_.pivot(step);
      const Column factors = elimination_.factors(step);
      for (std::uint16_t number = 0; number != generation_.filled_beats; ++number) {
        add(number, sums_.read(address(number), pivot), factors);
      }
    }
    for (std::uint8_t step = 0; step != elimination_.steps(); ++step) deliver(step, out);
    generation_.forget_repair();
    generation_.keys = 0xff;  // the rows no longer match their keys
  }

  template <class Out>
  BURETTE_INLINE void deliver(unsigned step, Out& out) {
    const unsigned row = elimination_.pivot(step);
    const codec::Head head = head_in(sums_.read(address(0), row));
    body_bytes_ = head >> 16;
    if (body_bytes_ == 0 || body_bytes_ > generation_.repair_bytes || !is_padded_with_zeros(row)) {
      return write_word(out, notice(kFailedRecovery));
    }
    generations_.add(header_.tag, elimination_.index(step));
    ++generation_.sources;
    generation_.extent = generation_.size;
    write_word(out, notice(kRecovered, body_bytes_, static_cast<std::uint16_t>(head)));
    for (std::uint16_t number = 1; number <= beats_for(body_bytes_); ++number) {
      out.write(sums_.read(address(number), row));
    }
  }

  BURETTE_INLINE bool is_padded_with_zeros(unsigned row) {
    Beat stray = 0, mask = ~tail_mask(body_bytes_);
    for (std::uint16_t number = beats_for(body_bytes_); number < generation_.filled_beats;
         ++number) {
      stray |= sums_.read(address(number), row) & mask;
      mask = ~Beat{0};
    }
    return stray == 0;
  }

  // The packet in hand, and its generation.
  codec::Header header_{};
  std::uint16_t body_bytes_ = 0;
  bool is_open_ = false;
  Generation generation_{};

  Generations generations_;
  Elimination elimination_;
  Sums<kGenerations * kSymbolBeats> sums_;
};

}  // namespace chip
}  // namespace burette
