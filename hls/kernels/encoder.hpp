// The encoder kernel. A source packet passes through beat by beat; repair follows its block.
//
// A block is `interleave` generations that are open together. Packets are dealt to them in turn,
// and they close together.
#pragma once

#include <cstdint>

#include "kernels/beat.hpp"
#include "kernels/coefficients.hpp"
#include "kernels/combiner.hpp"
#include "kernels/counters.hpp"
#include "kernels/extremes.hpp"
#include "kernels/hints.hpp"
#include "kernels/repair_queue.hpp"
#include "kernels/running_sums.hpp"
#include "kernels/symbol_store.hpp"

namespace burette {
namespace codec {

template <class Mac>
class Encoder {
 public:
  explicit Encoder(const EncoderSettings& settings)
      : settings_(settings),
        tag_(make_tag(settings.run, settings.first_generation)),
        sequence_(settings.first_sequence),
        uncoded_{kUncodedKind, 0, static_cast<std::uint16_t>(tag_), tag_} {}

  template <class Out>
  Intake begin(const Prefix& /*first_bytes*/, unsigned bytes, std::uint64_t now_ns, Out& out) {
    if (BURETTE_LIKELY(queue_.empty() && (dealt_ == 0 || now_ns < close_ns_))) {
      now_ns_ = max_of(now_ns_, now_ns);
    } else {
      advance(now_ns, out);
    }
    if (bytes == 0 || bytes > kMaxPacketBytes) {
      ++(bytes == 0 ? counters_.dropped_truncated : counters_.dropped_oversize);
      return {};
    }
    return bytes < settings_.threshold_bytes ? pass_uncoded(bytes, out) : deal(bytes, out);
  }

  template <class Out>
  void put(const Intake& packet, unsigned number, const typename Mac::Word& beat, Out& out) {
    Mac::store((store_.beats() + packet.address + 1)[number], beat);
    running_.add(packet.rows, packet.index, 1 + number, beat);
    out.put(number, beat);
  }

  template <class Out>
  void end(const Intake& packet, Out& out) {
    running_.add_head(packet.rows, packet.index, store_.beats()[packet.address]);
    out.end();
    if (index_ == settings_.generation_size) close(out);
  }

  template <class Out>
  void advance(std::uint64_t now_ns, Out& out) {
    if (dealt_ != 0 && close_ns_ <= now_ns) {
      send_due(close_ns_, out);
      close(out);
    }
    send_due(now_ns, out);
  }

  // Closes the open block under the old code. Repair that waits follows the new deferral.
  template <class Out>
  void change(const EncoderSettings& settings, std::uint64_t now_ns, Out& out) {
    advance(now_ns, out);
    const bool goes_on = settings.seamless && settings.interleave == settings_.interleave &&
                         index_ < settings.generation_size;
    if (dealt_ != 0 && !goes_on) close(out);
    if (settings.repair_pace_bps != settings_.repair_pace_bps) paced_ns_ = 0;
    settings_ = settings;
    send_due(now_ns_, out);
  }

  // Sends the repair packets of `count` keys in a row, at once. False if the generation is not
  // kept.
  template <class Out>
  bool send_repair(Tag tag, std::uint16_t first_key, unsigned count, Out& out) {
    const Generation generation = closed_[tag % kGenerations];
    if (generation.size == 0 || generation.tag != tag || !store_.keeps(generation.start) ||
        symbol_count_ - generation.first_symbol > kSymbols) {
      return false;
    }
    make_repair(generation, first_key, count, Send<Out>{*this, out});
    return true;
  }

  std::uint64_t next_event_ns() const {
    return min_of(dealt_ != 0 ? close_ns_ : kNeverNs, repair_due_ns());
  }

  // For a host that keeps a body elsewhere, and adds it to the sums in place of `put`.
  RunningSums<Mac>& running_sums() { return running_; }
  Beat* store() { return store_.beats(); }
  std::uint64_t now_ns() const { return now_ns_; }
  EncoderCounters counters() const { return counters_; }

 private:
  static constexpr std::uint32_t kStoreBeats =
      ring_beats((kMaxBlockPackets + 32) * kMaxSymbolBeats);
  // A block that would start past this starts the ring again, which keeps it in a near cache.
  static constexpr std::uint32_t kHistoryBeats = 512;
  static constexpr std::uint32_t kSymbols = 2 * kMaxBlockPackets;
  static constexpr std::uint32_t kGenerations = 1024;
  static constexpr unsigned kEnvelopeBytes = 64;  // about what the link adds to a repair's body
  static_assert(kHistoryBeats + kMaxBlockPackets * kMaxSymbolBeats <= kStoreBeats,
                "a block must fit");

  struct Generation {
    Tag tag;
    std::uint8_t size;
    std::uint8_t stride;  // between its symbols
    std::uint64_t first_symbol;
    Position start;
  };

  template <class Out>
  struct Send {
    Encoder& encoder;
    Out& out;

    void operator()(const Header& header, unsigned bytes, Beat* symbol) const {
      const Prefix prefix{pack(header), head_of(*symbol)};
      send<Mac>({prefix, kRepairPrefixBytes, bytes, encoder.now_ns_}, symbol + 1, out);
      ++encoder.counters_.repair_packets;
      encoder.counters_.repair_bytes += kRepairPrefixBytes + bytes;
    }
  };

  template <class Out>
  Intake announce(const Header& header, const Intake& packet, Out& out) {
    out.begin({{pack(header), 0}, kHeaderBytes, packet.bytes, now_ns_},
              &store_.beats()[packet.address + 1]);
    return packet;
  }

  template <class Out>
  Intake pass_uncoded(unsigned bytes, Out& out) {
    const Header header = uncoded_;
    if (++uncoded_.index_or_size == 0) uncoded_.tag = later(uncoded_.tag, 1);
    ++counters_.uncoded_packets;
    counters_.uncoded_bytes += kHeaderBytes + bytes;
    return announce(header, {bytes, store_.pass(0, bytes).address, 0, 0, true}, out);
  }

  template <class Out>
  Intake deal(unsigned bytes, Out& out) {
    if (dealt_++ == 0) {
      store_.wrap_if_past(kHistoryBeats);
      block_start_ = store_.position();
      close_ns_ = after(now_ns_, settings_.timeout_ns);
      const bool running = Mac::kRunningSums && settings_.interleave == 1;
      running_.start(running ? min_of(settings_.repair_count, Mac::kRows) : 0);
    }
    const Header header{kSourceKind, index_, sequence_, later(tag_, turn_)};
    if (++turn_ == settings_.interleave) {
      turn_ = 0;
      ++index_;
    }
    const Symbol symbol = store_.append(make_head(bytes, sequence_++), bytes);
    symbols_[symbol_count_++ % kSymbols] = symbol;
    running_.widen(bytes);
    ++counters_.source_packets;
    counters_.source_bytes += kHeaderBytes + bytes;
    return announce(header, {bytes, symbol.address, running_.rows(), header.index_or_size}, out);
  }

  unsigned repair_for(unsigned size) const {
    if (size == 0) return 0;
    const unsigned shrinking = settings_.repair_count - settings_.least_repair;
    return settings_.least_repair +
           (shrinking * size + settings_.generation_size - 1) / settings_.generation_size;
  }

  template <class Out>
  void close(Out& out) {
    // The first `turn_` generations have one packet more. One that has none takes no number.
    const unsigned width = min_of(dealt_, settings_.interleave);
    counters_.generations += width;
    for (unsigned i = 0; i < kMaxInterleave && i < width; ++i) {
      const auto size = static_cast<std::uint8_t>(index_ + (i < turn_));
      const Tag tag = later(tag_, i);
      closed_[tag % kGenerations] = {tag, size, static_cast<std::uint8_t>(width),
                                     symbol_count_ - dealt_ + i, block_start_};
      counters_.short_generations += size < settings_.generation_size;
    }
    // On a chip, a way round the queue would be a second copy of the combiner.
    if (!kOnChip && width == 1 && settings_.defer_generations == 0 && settings_.defer_ns == 0 &&
        settings_.repair_pace_bps == 0) {
      finish(0, Send<Out>{*this, out});
    } else {
      queue_repair(width, out);
    }
    out.forget(nullptr);  // unless the caller asks for more repair, which a host never does
    tag_ = later(tag_, width);
    dealt_ = turn_ = index_ = 0;
  }

  // Repair is made while its symbols are in cache, and is dealt in turn as they were.
  template <class Out>
  void queue_repair(unsigned width, Out& out) {
    const unsigned shared = repair_for(index_);
    const unsigned packets = shared * width + (repair_for(index_ + 1) - shared) * turn_;
    for (unsigned i = 0; i < RepairQueue::kPackets && !queue_.has_room(packets); ++i) {
      counters_.forced_packets += repair_due_ns() > now_ns_;
      send_first(out);
    }
    queue_.extend(packets, now_ns_, counters_.generations);
    for (unsigned i = 0; i < kMaxInterleave && i < width; ++i) {
      finish(i, [&](const Header& header, unsigned bytes, const Beat* sum) {
        const unsigned key = header.sequence_or_key;
        const unsigned round = key < shared ? key * width : shared * width + (key - shared) * turn_;
        copy_beats<Mac>(queue_.fill(round + i, header, bytes), sum, symbol_beats(bytes));
      });
    }
    send_due(now_ns_, out);
  }

  std::uint64_t repair_due_ns() const {
    if (queue_.empty()) return kNeverNs;
    const RepairQueue::Packet& first = queue_.first();
    std::uint64_t wait_ns = settings_.defer_ns;
    if (counters_.generations - first.generations < settings_.defer_generations) {
      // Traffic may stop, so each generation is awaited only for as long as one may stay open.
      const std::uint64_t each_ns = min_of(settings_.timeout_ns, kNeverNs / kMaxDeferGenerations);
      wait_ns = max_of(wait_ns, settings_.defer_generations * each_ns);
    }
    return max_of(max_of(now_ns_, paced_ns_), after(first.closed_ns, wait_ns));
  }

  template <class Out>
  void send_due(std::uint64_t now_ns, Out& out) {
    now_ns = max_of(now_ns_, now_ns);
    for (unsigned i = 0; i < RepairQueue::kPackets && !queue_.empty(); ++i) {
      const std::uint64_t due_ns = repair_due_ns();
      if (due_ns > now_ns) break;
      now_ns_ = due_ns;
      send_first(out);
    }
    now_ns_ = now_ns;
  }

  template <class Out>
  void send_first(Out& out) {
    const RepairQueue::Packet packet = queue_.first();
    Send<Out>{*this, out}(packet.header, packet.symbol.body_bytes, queue_.pop());
    if (settings_.repair_pace_bps != 0) {
      const std::uint64_t bytes = packet.symbol.body_bytes + kEnvelopeBytes;
      paced_ns_ = after(now_ns_, bytes * 8'000'000'000 / settings_.repair_pace_bps);
    }
  }

  // Makes the repair of one generation of the block that is closing.
  template <class Take>
  void finish(unsigned turn, Take take) {
    const Generation generation = closed_[later(tag_, turn) % kGenerations];
    const unsigned count = repair_for(generation.size);
    const unsigned summed = min_of(count, running_.rows());
    for (std::uint16_t key = 0; key < Mac::kRows && key < summed; ++key) {
      take(Header{kRepairKind, generation.size, key, generation.tag}, running_.body_bytes(),
           running_.sum(key));
    }
    if (count > summed) make_repair(generation, summed, count - summed, take);
  }

  // Calls `take(header, body_bytes, symbol)` for each key.
  template <class Take>
  void make_repair(const Generation& generation, unsigned first_key, unsigned count, Take take) {
    const std::uint8_t size = generation.size;
    std::uint16_t bytes = 0;
    for (std::uint64_t i = 0; i < kMaxGenerationSize && i < size; ++i) {
      BURETTE_PIPELINE
      const Symbol symbol = symbols_[(generation.first_symbol + i * generation.stride) % kSymbols];
      combiner_.set_symbol(i, symbol);
      bytes = max_of(bytes, symbol.body_bytes);
    }
    for (unsigned done = 0; done < kMaxRepairCount && done < count; done += Mac::kRows) {
      const unsigned rows = min_of(count - done, Mac::kRows);
      const auto key = [&](unsigned row) -> std::uint16_t { return first_key + done + row; };
      // With few rows, each generation has the coefficients of the last.
      const std::uint32_t matrix = std::uint32_t{key(0)} << 16 | rows << 8 | size;
      for (unsigned row = 0; row < Mac::kRows && row < rows && matrix != matrix_; ++row) {
        const Beat* drawn = coefficients_.row(key(row), size);
        for (unsigned i = 0; i < kMaxGenerationSize && i < size; ++i) {
          BURETTE_PIPELINE
          combiner_.set_coefficient(row, i, element(drawn, i));
        }
      }
      matrix_ = matrix;
      combiner_.combine(store_.beats(), rows, size, bytes);
      for (unsigned row = 0; row < Mac::kRows && row < rows; ++row) {
        take(Header{kRepairKind, size, key(row), generation.tag}, bytes, combiner_.sum(row));
      }
    }
  }

  EncoderSettings settings_;
  Tag tag_;  // of the open block's first generation
  std::uint16_t sequence_;
  Header uncoded_;  // of the next uncoded packet
  std::uint64_t now_ns_ = 0;
  std::uint64_t paced_ns_ = 0;  // when the next repair packet may leave
  std::uint64_t symbol_count_ = 0;

  // The open block: dealt_ = index_ * interleave + turn_.
  unsigned dealt_ = 0;
  unsigned turn_ = 0;
  std::uint8_t index_ = 0;
  std::uint64_t close_ns_ = 0;
  Position block_start_ = 0;

  EncoderCounters counters_{};
  Generation closed_[kGenerations]{};
  Symbol symbols_[kSymbols]{};
  CoefficientCache coefficients_;
  RunningSums<Mac> running_{coefficients_};
  Combiner<Mac, kMaxGenerationSize> combiner_;
  std::uint32_t matrix_ = 0;  // that the combiner has: its first key, rows and columns
  SymbolStore<kStoreBeats> store_;
  RepairQueue queue_;
};

}  // namespace codec
}  // namespace burette
