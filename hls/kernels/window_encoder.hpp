// The encoder of the code with memory. After each step of `generation_size` packets comes repair
// over the latest `window` of them.
//
// With a long step and a window that reaches into the last one, that is a partial unit memory code.
// With a short step it is the sliding window of RFC 8681.
#pragma once

#include <cstdint>

#include "kernels/beat.hpp"
#include "kernels/coefficients.hpp"
#include "kernels/combiner.hpp"
#include "kernels/counters.hpp"
#include "kernels/extremes.hpp"
#include "kernels/symbol_store.hpp"

namespace burette {
namespace codec {

template <class Mac>
class WindowEncoder {
 public:
  explicit WindowEncoder(const EncoderSettings& settings)
      : settings_(settings), first_tag_(make_tag(settings.run, settings.first_generation)) {}

  // For 1 to kMaxPacketBytes. The prefix's head is the distance back to the flow's last packet.
  template <class Out>
  Intake begin(const Prefix& flow, unsigned bytes, std::uint64_t now_ns, Out& out) {
    advance(now_ns, out);
    const auto back = static_cast<std::uint16_t>(flow.head);
    const Symbol symbol = store_.append(make_head(bytes, back), bytes);
    const Header header{kWindowSourceKind, 0, back, tag_of(count_)};
    sources_[count_++ % kSources] = {symbol, now_ns_};
    ++counters_.source_packets;
    counters_.source_bytes += kHeaderBytes + bytes;
    out.begin({{pack(header), 0}, kHeaderBytes, bytes, now_ns_},
              &store_.beats()[symbol.address + 1]);
    return {bytes, symbol.address};
  }

  template <class Out>
  void put(const Intake& packet, unsigned number, const typename Mac::Word& beat, Out& out) {
    Mac::store((store_.beats() + packet.address + 1)[number], beat);
    out.put(number, beat);
  }

  template <class Out>
  void end(const Intake& /*packet*/, Out& out) {
    out.end();
    if (++pending_ >= settings_.generation_size) send_repair(settings_.repair_count, out);
  }

  template <class Out>
  void advance(std::uint64_t now_ns, Out& out) {
    for (unsigned i = 0; i < kMaxRepairCount && is_owing() && next_event_ns() <= now_ns; ++i) {
      now_ns_ = next_event_ns();
      send_owed(out);
    }
    now_ns_ = max_of(now_ns_, now_ns);
  }

  // The window goes on across a change. One to the block code ends it, and sends what is owed.
  template <class Out>
  void change(const EncoderSettings& settings, std::uint64_t now_ns, Out& out) {
    advance(now_ns, out);
    if (settings.window == 0) {
      for (unsigned i = 0; i < kMaxRepairCount && is_owing(); ++i) send_owed(out);
      first_ = count_;
      pending_ = 0;
    }
    settings_ = settings;
    advance(now_ns_, out);
  }

  // Ends the step early, if it has that many packets. Its share of the repair is rounded up.
  template <class Out>
  bool hurry(unsigned least_packets, std::uint64_t now_ns, Out& out) {
    advance(now_ns, out);
    if (pending_ < max_of(least_packets, 1U)) return false;
    send_owed(out);
    return true;
  }

  std::uint64_t next_event_ns() const {
    if (!is_owing()) return kNeverNs;
    return max_of(now_ns_, after(sources_[oldest_owed() % kSources].sent_ns, settings_.timeout_ns));
  }

  // Of the next source packet, from 0.
  std::uint64_t count() const { return count_; }
  EncoderCounters counters() const { return counters_; }

 private:
  static constexpr unsigned kSources = kMaxGenerationSize + 1;
  static constexpr unsigned kRepairs = kMaxRepairCount + 1;

  struct Source {
    Symbol symbol;
    std::uint64_t sent_ns;
  };

  Tag tag_of(std::uint64_t number) const {
    return later(first_tag_, static_cast<std::uint32_t>(number));
  }

  std::uint64_t window_start() const {
    return max_of(first_, count_ - min_of<std::uint64_t>(count_, settings_.window));
  }

  // Steady traffic brings each packet its repair. The last before a pause would get too little.
  std::uint64_t oldest_owed() const {
    const unsigned least = max_of(settings_.least_repair, 1U);
    return max_of(window_start(), repairs_ < least ? 0 : ends_[(repairs_ - least) % kRepairs]);
  }

  bool is_owing() const { return settings_.repair_count != 0 && oldest_owed() < count_; }

  template <class Out>
  void send_owed(Out& out) {
    const unsigned step = settings_.generation_size;
    const unsigned share = (settings_.repair_count * min_of(pending_, step) + step - 1) / step;
    send_repair(max_of(share, 1U), out);
  }

  template <class Out>
  void send_repair(unsigned count, Out& out) {
    counters_.generations += pending_ != 0;
    counters_.short_generations += pending_ != 0 && pending_ < settings_.generation_size;
    pending_ = 0;
    if (count == 0) return;

    // What nobody still waits for would only make the repair longer, and its equation weaker.
    std::uint64_t start = window_start();
    for (unsigned i = 0; i < kMaxGenerationSize && start + 1 < count_; ++i, ++start) {
      const std::uint64_t sent_ns = sources_[start % kSources].sent_ns;
      if (after(after(sent_ns, settings_.timeout_ns), settings_.timeout_ns) >= now_ns_) break;
    }
    const auto size = static_cast<std::uint8_t>(count_ - start);
    std::uint16_t bytes = 0;
    for (unsigned i = 0; i < kMaxGenerationSize && i < size; ++i) {
      const Symbol symbol = sources_[(start + i) % kSources].symbol;
      combiner_.set_symbol(i, symbol);
      bytes = max_of(bytes, symbol.body_bytes);
    }
    for (unsigned done = 0; done < kMaxRepairCount && done < count; done += Mac::kRows) {
      send_rows(min_of(count - done, Mac::kRows), size, bytes, out);
    }
  }

  template <class Out>
  void send_rows(unsigned rows, std::uint8_t size, unsigned bytes, Out& out) {
    for (unsigned row = 0; row < Mac::kRows && row < rows; ++row) {
      const Beat* drawn = coefficients_.row(static_cast<std::uint16_t>(repairs_ + row), size);
      for (unsigned i = 0; i < kMaxGenerationSize && i < size; ++i) {
        combiner_.set_coefficient(row, i, element(drawn, i));
      }
    }
    combiner_.combine(store_.beats(), rows, size, bytes);
    for (unsigned row = 0; row < Mac::kRows && row < rows; ++row) {
      const auto key = static_cast<std::uint16_t>(repairs_);
      ends_[repairs_++ % kRepairs] = count_;
      Beat* sum = combiner_.sum(row);
      const Prefix prefix{pack({kWindowRepairKind, size, key, tag_of(count_ - 1)}), head_of(*sum)};
      send<Mac>({prefix, kRepairPrefixBytes, bytes, now_ns_}, sum + 1, out);
      ++counters_.repair_packets;
      counters_.repair_bytes += kRepairPrefixBytes + bytes;
    }
  }

  EncoderSettings settings_;
  Tag first_tag_;
  std::uint64_t now_ns_ = 0;
  std::uint64_t count_ = 0;
  std::uint64_t first_ = 0;  // that repair may cover
  unsigned pending_ = 0;     // packets since the last repair
  std::uint64_t repairs_ = 0;

  EncoderCounters counters_{};
  std::uint64_t ends_[kRepairs]{};  // `count_` at each of the latest repair packets
  Source sources_[kSources]{};
  CoefficientCache coefficients_;
  Combiner<Mac, kMaxGenerationSize> combiner_;
  SymbolStore<ring_beats((kSources + 1) * kMaxSymbolBeats)> store_;
};

}  // namespace codec
}  // namespace burette
