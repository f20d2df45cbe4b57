// The chip's encoder: IP packets in, UDP payloads out. It stores no source packet. Each is added
// to the sums as it passes, and the sums leave as repair when the generation closes.
#pragma once

#include <cstdint>

#include "chip/messages.hpp"
#include "chip/settings.hpp"
#include "chip/sums.hpp"

namespace burette {
namespace chip {

class Encoder {
 public:
  BURETTE_INLINE explicit Encoder(const EncoderSettings& settings)
      : settings_(settings),
        tag_(settings.first_tag),
        sequence_(settings.first_sequence),
        uncoded_count_(settings.first_tag << 8) {}

  // Takes one message, and sends all that follows from it.
  template <class In, class Out>
  BURETTE_INLINE void serve(In& in, Out& out) {
    const std::uint64_t descriptor = read_word(in);
    // The clock wraps, so a deadline is past if it lies less than half a turn behind.
    bool closes = size_ != 0 && static_cast<std::int64_t>((descriptor | 0xffff) - deadline_) >= 0;
    // A generation may close before the packet or after it, and both use one copy of the logic.
    for (bool is_taken = false;; is_taken = true) {
      if (closes) close(out);
      if (is_taken) break;
      if (size_ == 0) deadline_ = (descriptor >> 16 << 16) + arrival(0, settings_.timeout_ns);
      take(bytes_of(descriptor), in, out);
      closes = size_ == settings_.generation_size;
    }
  }

 private:
  template <class In, class Out>
  BURETTE_INLINE void take(unsigned bytes, In& in, Out& out) {
    if (bytes == 0) return;
    const bool fits = bytes <= kMaxPacketBytes;
    const bool is_coded = bytes >= settings_.threshold_bytes;
    write_word(out, fits ? notice(is_coded ? kSource : kUncoded, codec::kHeaderBytes + bytes)
                         : notice(kOversize));
    if (fits) write_word(out, swapped(is_coded ? source_header() : uncoded_header()));
    if (!fits || !is_coded) {
      uncoded_count_ += fits;
      return relay(in, out, beats_for(bytes), fits);
    }
    pass(head_beat(codec::make_head(bytes, sequence_)), bytes, kCoefficients.of[size_], in, out);
    ++size_;
    ++sequence_;
    owed_ += settings_.repair_count;
    if (bytes > longest_bytes_) longest_bytes_ = bytes;
  }

  BURETTE_INLINE std::uint64_t source_header() const {
    return codec::pack({codec::kSourceKind, size_, sequence_, tag_});
  }

  BURETTE_INLINE std::uint64_t uncoded_header() const {
    const codec::Tag first = settings_.first_tag;
    return codec::pack({codec::kUncodedKind, static_cast<std::uint8_t>(uncoded_count_),
                        static_cast<std::uint16_t>(first),
                        codec::make_tag(first >> 24, uncoded_count_ >> 8)});
  }

  template <class In, class Out>
  BURETTE_INLINE void pass(Beat head, unsigned bytes, Column factors, In& in, Out& out) {
    const unsigned last = beats_for(bytes);
    const unsigned filled = size_ == 0 ? 0 : beats_for(longest_bytes_) + 1;
    Beat beat = head;
    for (std::uint16_t number = 0;;) {
      sums_.add(number, Multiples<Beat>(beat), factors, number >= filled);
      if (number++ == last) break;
      beat = in.read() & (number == last ? tail_mask(bytes) : ~Beat{0});
      out.write(beat);
    }
  }

  // It makes ceil(repair_count * size / generation_size) packets, with no divider.
  template <class Out>
  BURETTE_INLINE void close(Out& out) {
    const unsigned bytes = codec::kHeadBytes + longest_bytes_;
    std::uint16_t paid = 0;
    for (std::uint8_t key = 0; paid < owed_; ++key, paid += settings_.generation_size) {
      write_word(out, notice(kRepair, codec::kHeaderBytes + bytes));
      write_word(out, swapped(codec::pack({codec::kRepairKind, size_, key, tag_})));
      const unsigned first = kBeatBytes == 4 ? 0 : 1;
      Beat earlier = sums_.read(0, key);
      for (std::uint16_t number = first; number != first + beats_for(bytes); ++number) {
        const Beat later = sums_.read(number, key);
        out.write(across(earlier, later));
        earlier = later;
      }
    }
    write_word(out, notice(size_ == settings_.generation_size ? kGeneration : kShortGeneration));
    tag_ = codec::later(tag_, 1);
    size_ = 0;
    owed_ = 0;
    longest_bytes_ = 0;
  }

  const EncoderSettings settings_;
  codec::Tag tag_;
  std::uint16_t sequence_;
  std::uint32_t uncoded_count_;  // the group, and the index in it

  std::uint8_t size_ = 0;
  std::uint16_t owed_ = 0;  // repair_count times size_
  std::uint16_t longest_bytes_ = 0;
  std::uint64_t deadline_ = 0;  // where a descriptor has its time
  Sums<kSymbolBeats> sums_;
};

}  // namespace chip
}  // namespace burette
