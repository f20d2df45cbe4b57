// The decoder kernel. It judges each packet by its header, before any of the body is stored.
#pragma once

#include <cstdint>

#include "kernels/beat.hpp"
#include "kernels/combiner.hpp"
#include "kernels/counters.hpp"
#include "kernels/generation_table.hpp"
#include "kernels/sequencer.hpp"
#include "kernels/solver.hpp"
#include "kernels/uncoded_filter.hpp"

namespace burette {
namespace codec {

template <class Mac>
class Decoder {
 public:
  explicit Decoder(const DecoderSettings& settings) { sequencer_.change(settings); }

  template <class Out>
  Intake begin(const Prefix& first_bytes, unsigned bytes, std::uint64_t now_ns, Out& out) {
    advance(now_ns, out);
    ++counters_.received_packets;
    if (bytes < kHeaderBytes) return drop(counters_.dropped_truncated);
    header_ = unpack(first_bytes.header);
    const bool is_source = header_.kind == kSourceKind;
    const bool is_repair = header_.kind == kRepairKind;
    const bool is_uncoded = header_.kind == kUncodedKind;
    if (!is_source && !is_repair && !is_uncoded) return drop(counters_.dropped_unknown);
    const unsigned prefix_bytes = is_repair ? kRepairPrefixBytes : kHeaderBytes;
    if (bytes <= prefix_bytes) return drop(counters_.dropped_truncated);
    const unsigned body_bytes = bytes - prefix_bytes;
    if (body_bytes > kMaxPacketBytes) return drop(counters_.dropped_oversize);

    if (is_uncoded) return begin_uncoded(body_bytes);
    return is_source ? begin_source(body_bytes, out)
                     : begin_repair(first_bytes.head, body_bytes, out);
  }

  template <class Out>
  void put(const Intake& packet, unsigned number, const typename Mac::Word& beat, Out& /*out*/) {
    Mac::store((solver_.store().beats() + packet.address + 1)[number], beat);
  }

  template <class Out>
  void end(const Intake& /*packet*/, Out& out) {
    Deliver<Out> deliver{solver_.store().beats(), out};
    if (header_.kind == kUncodedKind) return deliver(symbol_, sequencer_.now_ns());
    if (slot_ != newest_slot_) newest_slot_ = GenerationTable::kAbsent;
    if (header_.kind == kSourceKind) {
      end_source(table_[slot_], deliver);
    } else {
      end_repair(table_[slot_], deliver);
    }
    sequencer_.make_room(solver_.store(), Solver<Mac>::kMarginBeats, deliver);
  }

  template <class Out>
  void advance(std::uint64_t now_ns, Out& out) {
    Deliver<Out> deliver{solver_.store().beats(), out};
    sequencer_.advance(now_ns, deliver);
  }

  template <class Out>
  void change(const DecoderSettings& settings, std::uint64_t now_ns, Out& out) {
    advance(now_ns, out);
    sequencer_.change(settings);
    advance(sequencer_.now_ns(), out);
  }

  std::uint64_t next_event_ns() const { return sequencer_.next_event_ns(); }

  // Lets go of a solved generation now, and not only when the next one begins.
  template <class Out>
  void tidy(Out& out) {
    if (newest_slot_ != GenerationTable::kAbsent && sequencer_.idle() &&
        table_[newest_slot_].solved) {
      release_newest(out);
    }
  }

  Beat* store() { return solver_.store().beats(); }
  std::uint64_t now_ns() const { return sequencer_.now_ns(); }

  DecoderCounters counters() const {
    DecoderCounters counters = counters_;
    counters.delivery = sequencer_.counters();
    counters.delivery.delivered_packets += counters.uncoded_packets;
    // Until the next source packet, only repair can show that a generation lost its last ones.
    const std::uint32_t slot = table_.find(sequencer_.newest_tag());
    if (slot != GenerationTable::kAbsent && table_[slot].repairs != 0) {
      counters.delivery.unrecovered_packets += table_[slot].size - table_[slot].extent;
    }
    return counters;
  }

 private:
  template <class Out>
  using Deliver = Delivery<Mac, Out>;

  // An encoder that restarts into generations that are remembered looks late or inconsistent.
  // It is believed once nothing else has come for this long, and for this many packets.
  static constexpr std::uint64_t kRefusalNs = 1'000'000'000;
  static constexpr unsigned kRefusals = 4;

  static Intake drop(std::uint64_t& reason) {
    ++reason;
    return {};
  }

  Place place() const { return {header_.tag, header_.sequence_or_key}; }

  bool source_contradicts(const GenerationRecord& record) const {
    const unsigned index = header_.index_or_size;
    return !record.numbering.fits(header_.index_or_size, header_.sequence_or_key) ||
           (record.solved && index >= record.size);
  }

  template <class Out>
  void release_newest(Out& out) {
    solver_.release(table_[newest_slot_]);
    out.forget(solver_.store().next());
    newest_slot_ = GenerationTable::kAbsent;
  }

  // A generation that follows a whole one takes over its room. The store then stays in a near
  // cache, and lasts longer for the generations that do need it.
  template <class Out>
  void open_generation(Out& out) {
    if (newest_slot_ != GenerationTable::kAbsent && sequencer_.idle() &&
        table_[newest_slot_].is_whole_before(header_)) {
      release_newest(out);
    }
    newest_slot_ = slot_ = table_.create(header_.tag);
    solver_.open(table_[slot_]);
  }

  bool has_refused_enough() {
    if (refusals_ == 0) first_refusal_ns_ = sequencer_.now_ns();
    if (refusals_ < kRefusals) ++refusals_;
    return refusals_ == kRefusals && sequencer_.now_ns() - first_refusal_ns_ >= kRefusalNs;
  }

  // It has no sequence number, so it neither waits nor is waited for.
  Intake begin_uncoded(unsigned body_bytes) {
    const UncodedFilter::Verdict verdict = uncoded_.admit(header_);
    if (verdict == UncodedFilter::Verdict::kDuplicate) return drop(counters_.dropped_duplicate);
    if (verdict == UncodedFilter::Verdict::kLate) return drop(counters_.dropped_late);
    ++counters_.uncoded_packets;
    symbol_ = solver_.store().pass(0, body_bytes);
    return {body_bytes, symbol_.address, 0, 0, true};
  }

  template <class Out>
  Intake begin_source(unsigned body_bytes, Out& out) {
    const unsigned index = header_.index_or_size;
    if (index >= kMaxGenerationSize) return drop(counters_.dropped_inconsistent);
    const bool is_newest =
        newest_slot_ != GenerationTable::kAbsent && table_[newest_slot_].tag == header_.tag;
    slot_ = is_newest ? newest_slot_ : table_.find(header_.tag);
    const bool absent = slot_ == GenerationTable::kAbsent;
    if (absent ? table_.has_outlived(header_.tag) : source_contradicts(table_[slot_])) {
      if (!absent && table_[slot_].stray && sequencer_.expects(place())) {
        table_.renew(slot_, header_.tag);
        solver_.open(table_[slot_]);
      } else if (has_refused_enough()) {
        Deliver<Out> deliver{solver_.store().beats(), out};
        sequencer_.restart(deliver);
        table_.clear();
        open_generation(out);
      } else {
        return drop(absent ? counters_.dropped_late : counters_.dropped_inconsistent);
      }
    } else if (absent) {
      open_generation(out);
    } else if (table_[slot_].has(index)) {
      return drop(counters_.dropped_duplicate);
    }
    refusals_ = 0;
    position_ = solver_.store().position();
    symbol_ = solver_.store().append(make_head(body_bytes, header_.sequence_or_key), body_bytes);
    return {body_bytes, symbol_.address};
  }

  template <class Out>
  void end_source(GenerationRecord& record, Deliver<Out>& deliver) {
    const unsigned index = header_.index_or_size;
    ++counters_.source_packets;
    // A source packet is of use by itself, so it outweighs repair that disagrees with it.
    if (index >= record.size || symbol_.body_bytes > record.repair_bytes ||
        !solver_.keeps(record)) {
      record.forget_repair();
    }
    record.stray = record.sources == 0 && !sequencer_.expects(place());
    record.add(index, header_.sequence_or_key, symbol_.body_bytes);
    solver_.add_source(record, index, symbol_);
    sequencer_.offer({place(), header_.index_or_size, false, symbol_, position_}, deliver);
    recover(record, deliver);
  }

  template <class Out>
  Intake begin_repair(Head coded_head, unsigned body_bytes, Out& out) {
    const unsigned size = header_.index_or_size;
    if (size == 0) return drop(counters_.dropped_inconsistent);
    slot_ = table_.find(header_.tag);
    if (slot_ == GenerationTable::kAbsent) {
      if (table_.has_outlived(header_.tag)) return drop(counters_.dropped_late);
      open_generation(out);
    }
    GenerationRecord& record = table_[slot_];
    if (size < record.extent || body_bytes < record.longest_bytes) {
      return drop(counters_.dropped_inconsistent);
    }
    if (record.sources == size) {
      return drop(body_bytes == record.longest_bytes ? counters_.dropped_surplus
                                                     : counters_.dropped_inconsistent);
    }
    if (record.size != 0 && (size != record.size || body_bytes < record.repair_bytes)) {
      return drop(counters_.dropped_inconsistent);
    }
    if (!solver_.keeps(record)) return drop(counters_.dropped_late);
    if (body_bytes > record.repair_bytes) record.forget_repair();  // any earlier was cut short
    if (solver_.has_key(record, header_.sequence_or_key)) return drop(counters_.dropped_duplicate);

    record.size = header_.index_or_size;
    record.repair_bytes = static_cast<std::uint16_t>(body_bytes);
    symbol_ = solver_.append_repair(size, coded_head, body_bytes);
    return {body_bytes, symbol_.address};
  }

  template <class Out>
  void end_repair(GenerationRecord& record, Deliver<Out>& deliver) {
    if (!solver_.add_repair(record, header_.sequence_or_key, symbol_)) {
      ++counters_.dropped_dependent;
    } else {
      ++(recover(record, deliver) ? counters_.repair_packets : counters_.dropped_inconsistent);
    }
  }

  // Recovers the missing packets if there are equations enough. False if they prove to be wrong.
  template <class Out>
  bool recover(GenerationRecord& record, Deliver<Out>& deliver) {
    const unsigned missing = record.rank;
    if (missing == 0 || record.sources + missing < record.size) return true;
    if (!solver_.solve(record)) {
      ++counters_.failed_recoveries;
      record.forget_repair();
      return false;
    }
    for (unsigned i = 0; i < kMaxGenerationSize && i < missing; ++i) {
      const auto& packet = solver_.recovered(i);
      record.add(packet.index, packet.sequence, packet.symbol.body_bytes);
      sequencer_.offer(
          {{record.tag, packet.sequence}, packet.index, true, packet.symbol, packet.position},
          deliver);
    }
    counters_.recovered_packets += missing;
    record.repairs = record.rank = 0;
    record.solved = true;
    record.stray = false;
    return true;
  }

  // The packet that is coming in.
  Header header_{};
  Symbol symbol_{};
  Position position_ = 0;
  std::uint32_t slot_ = 0;

  // The generation last opened, until another one stores a packet.
  std::uint32_t newest_slot_ = GenerationTable::kAbsent;
  unsigned refusals_ = 0;
  std::uint64_t first_refusal_ns_ = 0;
  DecoderCounters counters_{};
  Sequencer sequencer_;
  UncodedFilter uncoded_;
  GenerationTable table_;
  Solver<Mac> solver_;
};

}  // namespace codec
}  // namespace burette
