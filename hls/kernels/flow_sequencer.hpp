// Knows which packets of the code with memory have come, and decides when each leaves.
//
// A packet waits only until the one before it in its flow has left, or has been given up. Numbers
// here never wrap. `deliver(Symbol, time_ns)` sends a packet on.
#pragma once

#include <cstdint>

#include "kernels/beat.hpp"
#include "kernels/counters.hpp"
#include "kernels/extremes.hpp"
#include "kernels/symbol_store.hpp"

namespace burette {
namespace codec {

struct Stored {
  Symbol symbol;
  Position position;
};

class FlowSequencer {
 public:
  // It remembers this many numbers, up to the newest.
  static constexpr unsigned kSlots = 1 << 14;

  // Packets that are held follow the new settings too.
  void change(const DecoderSettings& settings) {
    max_wait_ns_ = settings.in_order ? settings.max_wait_ns : 0;
    if (settings.pace_bps != pace_bps_) paced_ns_ = pace_remainder_ = 0;
    pace_bps_ = settings.pace_bps;
  }

  // Null if it has not come.
  const Stored* find(std::uint64_t number) const {
    const Slot& own = slot(number);
    return own.number == number && own.state >= State::kHeld ? &own.stored : nullptr;
  }

  // All numbers up to this one, at most kMaxGap on, are known to have been sent. Whatever fills
  // their gaps will be stored from `position` on.
  template <class Deliver>
  void reach(std::uint64_t number, Position position, Deliver& deliver) {
    for (unsigned i = 0; i < kMaxGap && newest_ < number; ++i) {
      if (newest_ + 1 - oldest_ == kSlots) force(deliver);
      ++newest_;
      slot(newest_) = {newest_, now_ns_, position, 0, {}, 0, State::kGap};
    }
  }

  // For a number that has been reached, is remembered, and has not come before.
  template <class Deliver>
  void offer(std::uint64_t number, unsigned back, Stored stored, bool recovered, Deliver& deliver) {
    const bool is_on_time = fill(number, stored);
    Slot& own = slot(number);
    ++counters_.waiting_packets;

    const bool is_ordered = back != 0 && back <= kMaxGap;
    Slot& earlier = slot(number - back);
    if (is_ordered && is_awaited(number - back) && earlier.successor == 0) {
      own.state = State::kHeld;
      earlier.successor = static_cast<std::uint16_t>(back);
    } else if (is_ordered && ((recovered && is_on_time) || may_hide_backlog(number - back))) {
      make_ready(own);  // recovered packets come several at a time, and so are a backlog
    } else {
      emit(own, deliver);
    }
    trim();
    advance(now_ns_, deliver);
  }

  // A packet with no place in the stream.
  template <class Deliver>
  void pass_by(Symbol symbol, Deliver& deliver) {
    ++counters_.delivered_packets;
    deliver(symbol, now_ns_);
  }

  // Releases everything, and goes on after `number`. An outage's packets count as lost.
  template <class Deliver>
  void leap(std::uint64_t number, bool is_outage, Deliver& deliver) {
    for (unsigned i = 0; i < kSlots && !idle(); ++i) force(deliver);
    counters_.resyncs += newest_ != 0;
    counters_.unrecovered_packets += is_outage ? number - newest_ : 0;
    origin_ = is_outage ? origin_ : number;
    newest_ = number;
    oldest_ = gap_ = number + 1;
  }

  // The number, just reached or leapt over, is that of a packet which has passed by.
  void adopt(std::uint64_t number, Stored stored) {
    fill(number, stored);
    slot(number).state = State::kDelivered;
    trim();
  }

  template <class Deliver>
  void advance(std::uint64_t now_ns, Deliver& deliver) {
    for (unsigned i = 0; i < kSlots && !idle(); ++i) {
      const std::uint64_t due_ns = next_event_ns();
      if (due_ns > now_ns) break;
      now_ns_ = due_ns;
      ready_ != 0 && ready_ns() <= due_ns ? release(deliver) : give_up();
    }
    now_ns_ = max_of(now_ns_, now_ns);
  }

  // Releases, ahead of their time, the packets that one more would overwrite.
  template <class Store, class Deliver>
  void make_room(const Store& store, Deliver& deliver) {
    for (unsigned i = 0; i < kSlots && !idle(); ++i) {
      if (store.keeps(slot(oldest_).opened_at, 2 * kMaxSymbolBeats)) break;
      force(deliver);
    }
  }

  std::uint64_t next_event_ns() const {
    const std::uint64_t gap_ns =
        gap_ <= newest_ ? after(slot(gap_).opened_ns, max_wait_ns_) : kNeverNs;
    return max_of(now_ns_, min_of(gap_ns, ready_ != 0 ? ready_ns() : kNeverNs));
  }

  bool idle() const { return oldest_ > newest_; }
  std::uint64_t newest() const { return newest_; }  // 0 before the first leap
  std::uint64_t now_ns() const { return now_ns_; }
  DeliveryCounters counters() const { return counters_; }

 private:
  enum class State : std::uint8_t { kUnknown, kGivenUp, kGap, kHeld, kReady, kDelivered };

  struct Slot {
    std::uint64_t number;
    // When the stream first reached this slot. Both rise with the number.
    std::uint64_t opened_ns;
    Position opened_at;
    std::uint64_t arrival_ns;
    Stored stored;
    std::uint16_t successor;  // how far ahead the packet is that waits for this one
    State state;
  };

  Slot& slot(std::uint64_t number) { return slots_[number % kSlots]; }
  const Slot& slot(std::uint64_t number) const { return slots_[number % kSlots]; }

  bool is_awaited(std::uint64_t number) const {
    const State state = slot(number).state;
    return number >= oldest_ && state != State::kGivenUp && state != State::kDelivered;
  }

  // Nothing says which packet a lost one followed. It may be any older one that waits for the pace.
  bool may_hide_backlog(std::uint64_t number) const {
    return ready_ != 0 && first_ready_ < number && slot(number).state == State::kGivenUp;
  }

  // False if the packet was no longer awaited.
  bool fill(std::uint64_t number, Stored stored) {
    Slot& own = slot(number);
    if (own.number != number) own = {number, 0, 0, 0, {}, 0, State::kGivenUp};
    const bool is_on_time = own.state == State::kGap;
    if (!is_on_time) {
      counters_.unrecovered_packets -= number > origin_;
      own.successor = 0;  // it was freed when this one was given up
    }
    own.stored = stored;
    own.arrival_ns = now_ns_;
    return is_on_time;
  }

  // The limit runs from the slot's opening, since those behind may have arrived before this one.
  std::uint64_t ready_ns() const {
    const std::uint64_t opened_ns = slot(first_ready_).opened_ns;
    return min_of(paced_ns_, after(after(opened_ns, max_wait_ns_), max_wait_ns_));
  }

  void make_ready(Slot& own) {
    own.state = State::kReady;
    first_ready_ = ready_++ == 0 ? own.number : min_of(first_ready_, own.number);
  }

  void free_successor(const Slot& own) {
    if (own.successor != 0) make_ready(slot(own.number + own.successor));
  }

  void trim() {
    for (unsigned i = 0; i < kSlots && !idle() && !is_awaited(oldest_); ++i) ++oldest_;
    gap_ = max_of(gap_, oldest_);
    for (unsigned i = 0; i < kSlots && gap_ <= newest_ && slot(gap_).state != State::kGap; ++i) {
      ++gap_;
    }
  }

  void give_up() {
    Slot& own = slot(gap_);
    own.state = State::kGivenUp;
    ++counters_.unrecovered_packets;
    free_successor(own);
    trim();
  }

  // The oldest goes first, which keeps a flow in order even across a gap that was given up.
  template <class Deliver>
  void release(Deliver& deliver) {
    Slot& own = slot(first_ready_);
    emit(own, deliver);
    --ready_;
    for (unsigned i = 0; i < kSlots && ready_ != 0; ++i) {
      if (slot(++first_ready_).state == State::kReady) break;
    }
    trim();
    if (pace_bps_ == 0) return;
    const std::uint64_t work = own.stored.symbol.body_bytes * 8'000'000'000ULL + pace_remainder_;
    paced_ns_ = after(now_ns_, work / pace_bps_);
    pace_remainder_ = work % pace_bps_;
  }

  // The oldest can wait for none before it, so it is a gap or is ready.
  template <class Deliver>
  void force(Deliver& deliver) {
    if (slot(oldest_).state == State::kGap) return give_up();
    ++counters_.forced_packets;
    release(deliver);
  }

  template <class Deliver>
  void emit(Slot& own, Deliver& deliver) {
    own.state = State::kDelivered;
    --counters_.waiting_packets;
    counters_.held_packets += own.arrival_ns < now_ns_;
    pass_by(own.stored.symbol, deliver);
    free_successor(own);
  }

  std::uint64_t max_wait_ns_ = 0;
  std::uint64_t pace_bps_ = 0;
  std::uint64_t now_ns_ = 0;
  std::uint64_t paced_ns_ = 0;  // when the next packet of a backlog may leave
  std::uint64_t pace_remainder_ = 0;

  std::uint64_t origin_ = 0;  // the stream's losses are counted after this
  std::uint64_t newest_ = 0;
  std::uint64_t oldest_ = 1;  // that has neither left nor been given up
  std::uint64_t gap_ = 1;     // the first that is still awaited, or past the newest
  std::uint64_t first_ready_ = 0;
  unsigned ready_ = 0;
  DeliveryCounters counters_{};
  Slot slots_[kSlots]{};
};

}  // namespace codec
}  // namespace burette
