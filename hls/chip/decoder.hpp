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
    verdict.is_summed ? sum(beats, in, out) : relay(in, out, beats, is_delivered);
    if (is_open_) generations_.save(generation_);
    is_open_ = false;
  }

 private:
  struct Verdict {
    Event event;
    bool is_summed;
  };

  enum Origin : std::uint8_t { kFromSource, kFromRepair, kFromRow };

  struct Pass {
    Origin origin;
    std::uint8_t row;
    std::uint16_t beats;
    Column factors;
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

  // Adds the packet to the sums, and then takes the steps of any recovery that it allows. All of
  // them are passes of the one engine.
  template <class In, class Out>
  BURETTE_INLINE void sum(unsigned wire_beats, In& in, Out& out) {
    const bool is_source = header_.kind == codec::kSourceKind;
    const std::uint16_t beats = beats_for(body_bytes_) + 1;
    Pass pass{
        is_source ? kFromSource : kFromRepair, 0, beats,
        is_source ? kCoefficients.of[header_.index_or_size] : unit(header_.sequence_or_key % 8)};
    for (std::uint8_t step = 0;; ++step) {
      run(pass, wire_beats, in, out);
      if (beats > generation_.filled_beats) generation_.filled_beats = beats;
      if (step == 0 && !plan_recovery()) return;
      if (step == elimination_.steps()) break;
      pass = {kFromRow, elimination_.pivot(step), generation_.filled_beats,
              elimination_.factors(step)};
    }
    for (std::uint8_t step = 0; step != elimination_.steps(); ++step) deliver(step, out);
    generation_.forget_repair();
    generation_.keys = 0xff;  // the rows no longer match their keys
  }

  template <class In, class Out>
  BURETTE_INLINE void run(const Pass& pass, unsigned wire_beats, In& in, Out& out) {
    const Beat tail = tail_mask(body_bytes_);
    Beat beat = head_beat(codec::make_head(body_bytes_, header_.sequence_or_key));
    Beat earlier = 0;
    for (std::uint16_t number = 0;;) {
      if (pass.origin == kFromRepair) {
        const Beat later = number < wire_beats ? in.read() : 0;
        beat = across(earlier, later) & (number + 1 == pass.beats ? tail : ~Beat{0});
        earlier = later;
      } else if (pass.origin == kFromRow) {
        beat = sums_.read(address(number), pass.row);
      }
      // Source is most of the work, and in a loop of its own it saves a cycle a beat.
      for (;;) {
        sums_.add(address(number), Multiples<Beat>(beat), pass.factors,
                  number >= generation_.filled_beats);
        if (++number == pass.beats) return;
        if (pass.origin != kFromSource) break;
        beat = in.read() & (number + 1 == pass.beats ? tail : ~Beat{0});
        out.write(beat);
      }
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
  BURETTE_INLINE void deliver(unsigned step, Out& out) {
    const unsigned row = elimination_.pivot(step);
    codec::Head head = 0;
    Beat padding = 0;
    for (std::uint16_t number = 0; number != generation_.filled_beats; ++number) {
      const Beat beat = sums_.read(address(number), row);
      if (number == 0) head = head_in(beat);
      const unsigned last = beats_for(head >> 16);
      if (number >= last) padding |= number == last ? beat & ~tail_mask(head >> 16) : beat;
    }
    const std::uint16_t bytes = head >> 16;
    if (bytes == 0 || bytes > generation_.repair_bytes || padding != 0) {
      return write_word(out, notice(kFailedRecovery));
    }
    generations_.add(header_.tag, elimination_.index(step));
    ++generation_.sources;
    generation_.extent = generation_.size;
    write_word(out, notice(kRecovered, bytes, static_cast<std::uint16_t>(head)));
    const std::uint16_t last = beats_for(bytes);
    for (std::uint16_t number = 1; number <= last; ++number) {
      out.write(sums_.read(address(number), row));
    }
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
