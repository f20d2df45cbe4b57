// The encoder kernel. A source packet passes through beat by beat; repair follows its generation.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/beat.hpp"
#include "kernels/coefficients.hpp"
#include "kernels/combiner.hpp"
#include "kernels/counters.hpp"
#include "kernels/symbol_store.hpp"

namespace burette::codec {

template <class Mac>
class Encoder {
 public:
  explicit Encoder(const EncoderSettings& settings)
      : settings_(settings),
        tag_(make_tag(settings.run, settings.first_generation)),
        sequence_(settings.first_sequence) {}

  // Starts a packet. Returns how many bytes to `put` before `end`, or 0 if it is dropped.
  template <class Out>
  unsigned begin(const Prefix& /*first_bytes*/, unsigned bytes, std::uint64_t now_ns, Out& out) {
    advance(now_ns, out);
    if (bytes == 0 || bytes > kMaxPacketBytes) {
      ++(bytes == 0 ? counters_.dropped_truncated : counters_.dropped_oversize);
      return 0;
    }
    if (open_.size == 0) {
      open_ = {tag_, 0, 0, symbol_count_, store_.position()};
      close_ns_ = after(now_ns_, settings_.timeout_ns);
    }
    const Symbol symbol = store_.append(make_head(bytes, sequence_), bytes);
    symbols_[symbol_count_++ % kSymbols] = symbol;
    body_address_ = symbol.address + 1;
    out.begin(
        {{pack({kSourceKind, open_.size, sequence_, tag_}), 0}, kHeaderBytes, bytes, now_ns_});
    ++sequence_;
    ++open_.size;
    open_.longest_bytes = std::max(open_.longest_bytes, symbol.body_bytes);
    ++counters_.source_packets;
    counters_.source_bytes += kHeaderBytes + bytes;
    return bytes;
  }

  template <class Out>
  void put(unsigned number, const typename Mac::Word& beat, Out& out) {
    Mac::store(store_.fresh(body_address_ + number), beat);
    out.put(number, beat);
  }

  template <class Out>
  void end(Out& out) {
    out.end();
    if (open_.size == settings_.generation_size) close(out);
  }

  template <class Out>
  void advance(std::uint64_t now_ns, Out& out) {
    if (open_.size != 0 && close_ns_ <= now_ns) {
      now_ns_ = close_ns_;
      ++counters_.short_generations;
      close(out);
    }
    now_ns_ = std::max(now_ns_, now_ns);
  }

  // Sends the repair packets of `count` keys in a row. False if the generation is not kept.
  template <class Out>
  bool send_repair(Tag tag, std::uint16_t first_key, unsigned count, Out& out) {
    const Generation generation = closed_[tag % kGenerations];
    if (generation.size == 0 || generation.tag != tag || !store_.keeps(generation.start)) {
      return false;
    }
    for (unsigned i = 0; i < kMaxGenerationSize && i < generation.size; ++i) {
      combiner_.set_symbol(i, symbols_[(generation.first_symbol + i) % kSymbols]);
    }
    for (unsigned done = 0; done < kMaxRepairCount && done < count; done += Mac::kRows) {
      send_rows(generation, first_key + done, std::min(count - done, Mac::kRows), out);
    }
    return true;
  }

  [[nodiscard]] std::uint64_t next_event_ns() const { return open_.size ? close_ns_ : kNeverNs; }
  [[nodiscard]] EncoderCounters counters() const { return counters_; }

 private:
  static constexpr std::uint32_t kStoreBeats = 1 << 16;
  static constexpr std::uint32_t kSymbols = kStoreBeats / symbol_beats(1);
  static constexpr std::uint32_t kGenerations = 1024;
  static_assert(kMaxGenerationSize * kMaxSymbolBeats <= kStoreBeats);

  struct Generation {
    Tag tag;
    std::uint8_t size;
    std::uint16_t longest_bytes;
    std::uint32_t first_symbol;
    Position start;
  };

  template <class Out>
  void close(Out& out) {
    closed_[tag_ % kGenerations] = open_;
    const unsigned full = settings_.generation_size;
    send_repair(tag_, 0, (settings_.repair_count * open_.size + full - 1) / full, out);
    ++counters_.generations;
    tag_ = make_tag(settings_.run, tag_ + 1);
    open_.size = 0;
  }

  template <class Out>
  void send_rows(const Generation& generation, unsigned first_key, unsigned rows, Out& out) {
    const unsigned size = generation.size;
    for (unsigned row = 0; row < Mac::kRows && row < rows; ++row) {
      const Beat* drawn = coefficients_.row(static_cast<std::uint16_t>(first_key + row), size);
      for (unsigned i = 0; i < kMaxGenerationSize && i < size; ++i) {
        combiner_.set_coefficient(row, i, element(drawn, i));
      }
    }
    combiner_.combine(store_.beats(), rows, size, generation.longest_bytes);
    for (unsigned row = 0; row < Mac::kRows && row < rows; ++row) {
      const auto key = static_cast<std::uint16_t>(first_key + row);
      const Beat* sum = combiner_.sum(row);
      const Prefix prefix{pack({kRepairKind, generation.size, key, generation.tag}), head_of(*sum)};
      send<Mac>({prefix, kRepairPrefixBytes, generation.longest_bytes, now_ns_}, sum + 1, out);
      ++counters_.repair_packets;
      counters_.repair_bytes += kRepairPrefixBytes + generation.longest_bytes;
    }
  }

  EncoderSettings settings_;
  Tag tag_;
  std::uint16_t sequence_;
  std::uint64_t now_ns_ = 0;
  std::uint64_t close_ns_ = 0;
  std::uint32_t symbol_count_ = 0;
  std::uint32_t body_address_ = 0;
  Generation open_{};
  EncoderCounters counters_{};
  Generation closed_[kGenerations]{};
  Symbol symbols_[kSymbols]{};
  CoefficientCache coefficients_;
  Combiner<Mac, kMaxGenerationSize> combiner_;
  SymbolStore<kStoreBeats> store_;
};

}  // namespace burette::codec
