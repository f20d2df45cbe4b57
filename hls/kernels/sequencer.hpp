// Decides when each packet leaves the decoder. It delivers whatever it is offered, exactly once.
//
// It follows one stream of sequence numbers. The window runs from the next packet to leave to the
// highest seen; each slot in it holds a packet or is a gap. A packet outside it leaves at once.
// `deliver(Symbol, time_ns)` sends a packet on.
#pragma once

#include <cstdint>

#include "kernels/beat.hpp"
#include "kernels/counters.hpp"
#include "kernels/extremes.hpp"
#include "kernels/generation_table.hpp"
#include "kernels/symbol_store.hpp"

namespace burette {
namespace codec {

// A source packet's place in its sender's stream.
struct Place {
  Tag tag;
  std::uint16_t sequence;
};

struct Offer {
  Place place;
  std::uint8_t index;
  bool recovered;
  Symbol symbol;
  Position position;  // the store must keep it from here on, until it is delivered
};

class Sequencer {
 public:
  // Packets that are held follow the new settings too.
  void change(const DecoderSettings& settings) {
    max_wait_ns_ = settings.in_order ? settings.max_wait_ns : 0;
    if (settings.pace_bps != pace_bps_) paced_ns_ = pace_remainder_ = 0;
    pace_bps_ = settings.pace_bps;
  }

  // Whether a packet belongs in the window, or a little beyond it.
  bool expects(Place place) const {
    return following_ && can_follow(last_, place, given_up_ + span_ + kMaxGap) &&
           distance(last_, place) > given_up_;
  }

  template <class Deliver>
  void offer(const Offer& packet, Deliver& deliver) {
    ++counters_.waiting_packets;
    if (!following_) {
      follow(
          {packet.place.tag, static_cast<std::uint16_t>(packet.place.sequence - packet.index - 1)});
    } else if (!expects(packet.place)) {
      if (!confirms_stranger(packet)) return emit(packet.symbol, now_ns_, deliver);
      follow_stranger(deliver);
    }
    has_stranger_ = false;
    enter(packet, deliver);
  }

  template <class Deliver>
  void advance(std::uint64_t now_ns, Deliver& deliver) {
    for (unsigned i = 0; i < kSlots && span_ != 0; ++i) {
      const std::uint64_t due_ns = next_event_ns();
      if (due_ns > now_ns) break;
      now_ns_ = due_ns;
      pass(deliver);
    }
    now_ns_ = max_of(now_ns_, now_ns);
  }

  // Releases, ahead of their time, the packets that `margin_beats` more would overwrite.
  template <class Store, class Deliver>
  void make_room(const Store& store, unsigned margin_beats, Deliver& deliver) {
    for (unsigned i = 0; i < kSlots && span_ != 0; ++i) {
      if (store.keeps(slot(1).opened_at, margin_beats)) break;
      force(deliver);
    }
    advance(now_ns_, deliver);
  }

  // Releases everything, and takes the next packet for the start of a stream.
  template <class Deliver>
  void restart(Deliver& deliver) {
    for (unsigned i = 0; i < kSlots && span_ != 0; ++i) force(deliver);
    following_ = false;
    ++counters_.resyncs;
  }

  std::uint64_t next_event_ns() const {
    if (span_ == 0) return kNeverNs;
    const Slot& first = slots_[(last_.sequence + given_up_ + 1) % kSlots];
    const std::uint64_t give_up_ns = after(first.opened_ns, max_wait_ns_);
    return max_of(now_ns_,
                  first.full ? min_of(paced_ns_, after(give_up_ns, max_wait_ns_)) : give_up_ns);
  }

  bool idle() const { return span_ == 0; }
  std::uint64_t now_ns() const { return now_ns_; }
  Tag newest_tag() const { return newest_tag_; }
  DeliveryCounters counters() const { return counters_; }

 private:
  static constexpr unsigned kSlots = kOnChip ? 1 << 12 : 1 << 15;
  static_assert(kMaxGap <= kSlots, "an empty window must reach any packet that it expects");
  // In generations: as far back as the decoder takes packets, and before a stream's first packet.
  static constexpr std::uint32_t kMaxHistory = GenerationTable::kLateGenerations;
  static constexpr std::uint32_t kPrehistory = 64;

  struct Slot {
    // When the window first reached this slot. Both rise along the window, so the first is oldest.
    std::uint64_t opened_ns;
    Position opened_at;
    std::uint64_t arrival_ns;
    Symbol symbol;
    Place place;
    bool full;
  };

  static unsigned distance(Place from, Place to) {
    return static_cast<std::uint16_t>(to.sequence - from.sequence);
  }

  // Whether `to` can be that many packets after `from`, and at most that many generations.
  // Generations hold 1 to 255 packets, so the two numbers check each other, to within the width of
  // an interleaver at each end. That also tells a packet ahead from one that is a whole wrap of the
  // sequence number behind.
  static bool are_related(Place from, Place to, std::uint32_t max_generations) {
    const std::uint32_t widened = generations_between(from.tag, to.tag + kMaxInterleave - 1);
    return same_run(from.tag, to.tag) && widened < max_generations + 2 * kMaxInterleave &&
           distance(from, to) <= (widened + kMaxInterleave) * kMaxGenerationSize;
  }

  static bool can_follow(Place from, Place to, unsigned max_distance) {
    const unsigned packets = distance(from, to);
    return packets != 0 && packets <= max_distance && are_related(from, to, packets);
  }

  // Takes note of a packet outside the window. One from another stream may be a stray; two that
  // arrive in a row are a restart or the end of an outage. Recovery may be late, and proves
  // nothing.
  bool confirms_stranger(const Offer& packet) {
    const bool just_given_up = can_follow(last_, packet.place, given_up_);
    const bool passed = just_given_up || are_related(packet.place, last_, history_ + kPrehistory);
    const bool counted = just_given_up || (passed && distance(packet.place, last_) < history_);
    if (counted && counters_.unrecovered_packets != 0) --counters_.unrecovered_packets;
    if (packet.recovered || passed) return false;
    if (has_stranger_ && can_follow(stranger_.place, packet.place, kMaxGap)) return true;
    stranger_ = packet;
    has_stranger_ = true;
    return false;
  }

  Slot& slot(unsigned ahead) { return slots_[(last_.sequence + given_up_ + ahead) % kSlots]; }

  unsigned how_far_ahead(Place place) const { return distance(last_, place) - given_up_; }

  void follow(Place last) {
    following_ = true;
    last_ = last;
    given_up_ = history_ = 0;
  }

  void move_to(Place place) {
    history_ = min_of(history_ + distance(last_, place), kMaxHistory);
    last_ = place;
    given_up_ = 0;
  }

  template <class Deliver>
  void follow_stranger(Deliver& deliver) {
    restart(deliver);
    if (can_follow(last_, stranger_.place, UINT16_MAX)) {
      // The same stream after an outage, of a length that the sequence number can still tell.
      counters_.unrecovered_packets += distance(last_, stranger_.place) - 1;
      following_ = true;
      move_to(stranger_.place);
    } else {
      counters_.unrecovered_packets += stranger_.index;
      follow(stranger_.place);
      history_ = stranger_.index + 1;
    }
  }

  template <class Deliver>
  void enter(const Offer& packet, Deliver& deliver) {
    for (unsigned i = 0; i < kMaxGap && how_far_ahead(packet.place) > kSlots; ++i) force(deliver);
    const unsigned ahead = how_far_ahead(packet.place);
    if (ahead > span_) newest_tag_ = packet.place.tag;
    // Recovered packets come several at a time, which makes them a backlog.
    if (ahead == 1 && span_ == 0 && !packet.recovered) {
      move_to(packet.place);
      return emit(packet.symbol, now_ns_, deliver);
    }
    for (unsigned i = 0; i < kMaxGap && span_ < ahead; ++i) {
      slot(++span_) = {now_ns_, packet.position, 0, {}, {}, false};
    }
    Slot& own = slot(ahead);
    if (own.full) return emit(packet.symbol, now_ns_, deliver);  // a stray took its number
    own = {own.opened_ns, own.opened_at, now_ns_, packet.symbol, packet.place, true};
    advance(now_ns_, deliver);
  }

  // Delivers the window's first packet, or gives up its first gap.
  template <class Deliver>
  void pass(Deliver& deliver) {
    const Slot& first = slot(1);
    --span_;
    if (!first.full) {
      ++given_up_;
      ++counters_.unrecovered_packets;
      return;
    }
    move_to(first.place);
    emit(first.symbol, first.arrival_ns, deliver);
    if (pace_bps_ != 0) {
      const std::uint64_t work = first.symbol.body_bytes * 8'000'000'000ULL + pace_remainder_;
      paced_ns_ = after(now_ns_, work / pace_bps_);
      pace_remainder_ = work % pace_bps_;
    }
  }

  template <class Deliver>
  void force(Deliver& deliver) {
    if (slot(1).full) ++counters_.forced_packets;
    pass(deliver);
  }

  template <class Deliver>
  void emit(Symbol symbol, std::uint64_t arrival_ns, Deliver& deliver) {
    --counters_.waiting_packets;
    ++counters_.delivered_packets;
    if (arrival_ns < now_ns_) ++counters_.held_packets;
    deliver(symbol, now_ns_);
  }

  std::uint64_t max_wait_ns_ = 0;
  std::uint64_t pace_bps_ = 0;
  std::uint64_t now_ns_ = 0;
  std::uint64_t paced_ns_ = 0;  // when the next packet of a backlog may leave
  std::uint64_t pace_remainder_ = 0;
  bool following_ = false;
  bool has_stranger_ = false;
  Place last_{};           // of the last packet to leave the window
  unsigned given_up_ = 0;  // gaps between that and the window
  Offer stranger_{};
  Tag newest_tag_ = 0;
  unsigned span_ = 0;
  std::uint32_t history_ = 0;  // packets passed in this stream, and so no fewer than generations
  DeliveryCounters counters_{};
  Slot slots_[kSlots]{};
};

}  // namespace codec
}  // namespace burette
