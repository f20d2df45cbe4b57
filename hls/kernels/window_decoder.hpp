// The decoder of the code with memory. It learns the window from each repair packet, and recovers
// a packet as soon as the equations determine it.
#pragma once

#include <cstdint>

#include "kernels/beat.hpp"
#include "kernels/combiner.hpp"
#include "kernels/counters.hpp"
#include "kernels/flow_sequencer.hpp"
#include "kernels/window_solver.hpp"
#include "kernels/window_strays.hpp"

namespace burette {
namespace codec {

template <class Mac>
class WindowDecoder {
 public:
  explicit WindowDecoder(const DecoderSettings& settings) { sequencer_.change(settings); }

  // For a packet of one of its own two kinds.
  template <class Out>
  Intake begin(const Prefix& first_bytes, unsigned bytes, std::uint64_t now_ns, Out& out) {
    advance(now_ns, out);
    ++counters_.received_packets;
    header_ = unpack(first_bytes.header);
    const bool is_repair = header_.kind == kWindowRepairKind;
    const unsigned prefix_bytes = is_repair ? kRepairPrefixBytes : kHeaderBytes;
    if (bytes <= prefix_bytes) return drop(counters_.dropped_truncated);
    const unsigned body_bytes = bytes - prefix_bytes;
    if (body_bytes > kMaxPacketBytes) return drop(counters_.dropped_oversize);
    Deliver<Out> deliver{store_.beats(), out};
    return is_repair ? begin_repair(first_bytes.head, body_bytes, deliver)
                     : begin_source(body_bytes, deliver);
  }

  template <class Out>
  void put(const Intake& packet, unsigned number, const typename Mac::Word& beat, Out& /*out*/) {
    Mac::store((store_.beats() + packet.address + 1)[number], beat);
  }

  template <class Out>
  void end(const Intake& /*packet*/, Out& out) {
    Deliver<Out> deliver{store_.beats(), out};
    header_.kind == kWindowRepairKind ? end_repair(deliver) : end_source(deliver);
    sequencer_.advance(sequencer_.now_ns(), deliver);
  }

  template <class Out>
  void advance(std::uint64_t now_ns, Out& out) {
    Deliver<Out> deliver{store_.beats(), out};
    sequencer_.advance(now_ns, deliver);
  }

  template <class Out>
  void change(const DecoderSettings& settings, std::uint64_t now_ns, Out& out) {
    advance(now_ns, out);
    sequencer_.change(settings);
    advance(sequencer_.now_ns(), out);
  }

  std::uint64_t next_event_ns() const { return sequencer_.next_event_ns(); }

  DecoderCounters counters() const {
    DecoderCounters counters = counters_;
    counters.delivery = sequencer_.counters();
    return counters;
  }

 private:
  template <class Out>
  using Deliver = Delivery<Mac, Out>;

  static constexpr std::uint32_t kStoreBeats = 1 << 18;
  // While nothing is held, the ring starts again after this, which still leaves it a whole window.
  static constexpr std::uint32_t kLapBeats = 2 * (kMaxGenerationSize + 1) * kMaxSymbolBeats;
  static constexpr unsigned kReachPackets = 1024;  // behind the newest, for what is solved for
  static constexpr std::uint64_t kWrap = kGenerationMask + 1;
  static constexpr std::uint64_t kStranger = 0;
  // An encoder that restarts into old numbers looks late. It is believed once nothing else has come
  // for this long.
  static constexpr std::uint64_t kRefusalNs = 1'000'000'000;

  struct Stranger {
    Tag tag;
    bool was_delivered;
    std::uint64_t since_ns;
  };

  static Intake drop(std::uint64_t& reason) {
    ++reason;
    return {};
  }

  // How far a tag of the same run is after the newest, going forward through the wrap.
  std::uint32_t ahead(Tag tag) const {
    return generations_between(static_cast<Tag>(sequencer_.newest()), tag);
  }

  bool is_own_run(Tag tag) const { return tag >> 24 == run_; }

  Tag tag_of(std::uint64_t number) const {
    return make_tag(run_, static_cast<std::uint32_t>(number));
  }

  std::uint64_t number_of(Tag tag) const {
    if (!is_own_run(tag)) return kStranger;
    if (ahead(tag) <= kMaxGap) return sequencer_.newest() + ahead(tag);
    const std::uint64_t behind = kWrap - ahead(tag);
    return behind < FlowSequencer::kSlots ? sequencer_.newest() - behind : kStranger;
  }

  // Whether a stranger may have been delivered before: by this stream, or the one that it replaced.
  bool is_late(Tag tag) const {
    if (is_own_run(tag)) return ahead(tag) >= kWrap / 2;
    return has_former_ && same_run(tag, former_) &&
           generations_between(tag, former_) < FlowSequencer::kSlots;
  }

  // Takes `tag` for the newest of a stream: the same after an outage, or another.
  template <class Out>
  void follow(Tag tag, Deliver<Out>& deliver) {
    const std::uint64_t newest = sequencer_.newest();
    if (newest != 0 && is_own_run(tag) && ahead(tag) < kWrap / 2) {
      sequencer_.leap(newest + ahead(tag), true, deliver);
    } else {
      has_former_ = newest != 0;
      former_ = tag_of(newest);
      sequencer_.leap((newest / kWrap + 2) * kWrap + (tag & kGenerationMask), false, deliver);
      run_ = tag >> 24;
      // What a run delivered when it was last followed is forgotten, and must not come again.
      floor_ = was_followed_[run_] ? sequencer_.newest() : 0;
      was_followed_[run_] = true;
    }
    strays_.each([&](Tag stray) {
      const std::uint64_t number = number_of(stray);
      if (number != kStranger && number <= sequencer_.newest()) {
        sequencer_.adopt(number, strays_.take(stray));
      }
    });
  }

  // One packet from another stream may be a stray. Two in a row are a restart, or an outage's end.
  template <class Out>
  Intake begin_source(unsigned body_bytes, Deliver<Out>& deliver) {
    const Tag tag = header_.tag;
    if (sequencer_.newest() == 0) follow(later(tag, kGenerationMask), deliver);
    if (strays_.has(tag)) return drop(counters_.dropped_duplicate);
    number_ = number_of(tag);
    if (number_ == kStranger) {
      const std::uint64_t now_ns = sequencer_.now_ns();
      const std::uint32_t on = generations_between(stranger_.tag, tag);
      const bool continues =
          has_stranger_ && same_run(stranger_.tag, tag) && on != 0 && on <= kMaxGap;
      if (continues && (stranger_.was_delivered || now_ns - stranger_.since_ns >= kRefusalNs)) {
        follow(stranger_.tag, deliver);
        number_ = number_of(tag);
      } else {
        stranger_ = {tag, !is_late(tag), continues ? stranger_.since_ns : now_ns};
        has_stranger_ = true;
        if (!stranger_.was_delivered) return drop(counters_.dropped_late);
      }
    }
    if (number_ != kStranger) {
      if (sequencer_.find(number_) != nullptr) return drop(counters_.dropped_duplicate);
      if (number_ < floor_) return drop(counters_.dropped_late);
      has_stranger_ = false;
    }
    stored_ = store(make_head(body_bytes, header_.sequence_or_key), deliver);
    return {body_bytes, stored_.symbol.address};
  }

  template <class Out>
  Stored store(Head head, Deliver<Out>& deliver) {
    if (sequencer_.idle()) store_.wrap_if_past(kLapBeats);
    sequencer_.make_room(store_, deliver);
    const Position position = store_.position();
    return {store_.append(head, head >> 16), position};
  }

  template <class Out>
  void end_source(Deliver<Out>& deliver) {
    ++counters_.source_packets;
    if (number_ == kStranger) {
      strays_.add(header_.tag, stored_);
      return sequencer_.pass_by(stored_.symbol, deliver);
    }
    reach(number_, stored_.position, deliver);
    sequencer_.offer(number_, header_.sequence_or_key, stored_, false, deliver);
    if (!solver_.lacks(number_)) return;
    solver_.begin_equation();
    solver_.add_term(number_, 1);
    solver_.end_equation(&store_.beats()[stored_.symbol.address], stored_.symbol.body_bytes);
    recover(deliver);
  }

  template <class Out>
  void reach(std::uint64_t number, Position position, Deliver<Out>& deliver) {
    const std::uint64_t before = sequencer_.newest();
    sequencer_.reach(number, position, deliver);
    for (unsigned i = 1; i <= kMaxGap && before + i <= number; ++i) {
      const Tag tag = tag_of(before + i);
      if (strays_.has(tag)) sequencer_.adopt(before + i, strays_.take(tag));
    }
    solver_.forget_before(sequencer_.newest() - kReachPackets);
  }

  template <class Out>
  Intake begin_repair(Head coded_head, unsigned body_bytes, Deliver<Out>& deliver) {
    const unsigned size = header_.index_or_size;
    if (size == 0) return drop(counters_.dropped_inconsistent);
    if (sequencer_.newest() == 0) follow(later(header_.tag, kWrap - size), deliver);
    number_ = number_of(header_.tag);
    if (number_ == kStranger) return drop(counters_.dropped_late);
    const std::uint64_t first = number_ + 1 - size;
    if (first < max_of(floor_, sequencer_.newest() - kReachPackets)) {
      return drop(counters_.dropped_late);
    }

    // First, since the strays that it reaches are known packets.
    reach(number_, store_.position(), deliver);
    sequencer_.advance(sequencer_.now_ns(), deliver);

    unsigned missing = 0;
    std::uint16_t longest_bytes = 0;
    Position oldest = store_.position();
    for (unsigned i = 0; i < kMaxGenerationSize && i < size; ++i) {
      const Stored* known = sequencer_.find(first + i);
      missing += known == nullptr;
      if (known == nullptr) continue;
      longest_bytes = max_of(longest_bytes, known->symbol.body_bytes);
      oldest = min_of(oldest, known->position);
    }
    if (longest_bytes > body_bytes) return drop(counters_.dropped_inconsistent);
    if (missing == 0) return drop(counters_.dropped_surplus);
    if (!store_.keeps(oldest, kMaxSymbolBeats)) return drop(counters_.dropped_late);
    if (!solver_.make_room(first, number_, missing)) return drop(counters_.dropped_late);
    stored_.symbol = store_.pass(coded_head, body_bytes);
    return {body_bytes, stored_.symbol.address};
  }

  // One pass takes all that is known out of the repair symbol.
  template <class Out>
  void end_repair(Deliver<Out>& deliver) {
    const unsigned size = header_.index_or_size;
    const Beat* drawn = coefficients_.row(header_.sequence_or_key, size);
    combiner_.set_symbol(0, stored_.symbol);
    combiner_.set_coefficient(0, 0, 1);
    unsigned terms = 1;
    solver_.begin_equation();
    for (unsigned i = 0; i < kMaxGenerationSize && i < size; ++i) {
      const std::uint64_t number = number_ + 1 - size + i;
      if (const Stored* known = sequencer_.find(number)) {
        combiner_.set_symbol(terms, known->symbol);
        combiner_.set_coefficient(0, terms++, element(drawn, i));
      } else {
        solver_.add_term(number, element(drawn, i));
      }
    }
    combiner_.combine(store_.beats(), 1, terms, stored_.symbol.body_bytes);
    if (!solver_.end_equation(combiner_.sum(0), stored_.symbol.body_bytes)) {
      ++counters_.dropped_dependent;
    } else {
      ++(recover(deliver) ? counters_.repair_packets : counters_.dropped_inconsistent);
    }
  }

  // False if the equations prove to be wrong.
  template <class Out>
  bool recover(Deliver<Out>& deliver) {
    const bool is_sound =
        solver_.take_solved([&](std::uint64_t number, const Beat* symbol, unsigned sum_bytes) {
          if (sequencer_.find(number) != nullptr) return true;  // it has just come itself
          if (!is_packet(symbol, sum_bytes)) return false;
          const Head head = head_of(*symbol);
          const Stored stored = store(head, deliver);
          copy_beats<Mac>(&store_.beats()[stored.symbol.address + 1], symbol + 1,
                          beats_for(stored.symbol.body_bytes));
          ++counters_.recovered_packets;
          sequencer_.offer(number, head & 0xffff, stored, true, deliver);
          return true;
        });
    counters_.failed_recoveries += !is_sound;
    return is_sound;
  }

  // The packet that is coming in.
  Header header_{};
  std::uint64_t number_ = 0;
  Stored stored_{};

  unsigned run_ = 0;
  std::uint64_t floor_ = 0;
  bool was_followed_[256]{};
  bool has_stranger_ = false;
  Stranger stranger_{};
  bool has_former_ = false;
  Tag former_ = 0;  // the newest of the stream before this one
  WindowStrays strays_;

  DecoderCounters counters_{};
  FlowSequencer sequencer_;
  CoefficientCache coefficients_;
  Combiner<Mac, kMaxGenerationSize + 1> combiner_;
  WindowSolver<Mac> solver_;
  SymbolStore<kStoreBeats> store_;
};

}  // namespace codec
}  // namespace burette
