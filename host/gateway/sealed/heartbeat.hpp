// Says when a keepalive is due, and when the peer's is overdue. While neither end has traffic, both
// rest: their keepalives are rare, and they send no reports.
#pragma once

#include <algorithm>

#include "gateway/sealed/note.hpp"
#include "lib/stages/stage.hpp"

namespace burette::tunnel {

using host::Nanos;

class Heartbeat {
 public:
  // With new keys. A peer of the first revision would take a rest for an outage.
  void start(bool may_rest, Nanos now_ns) {
    may_rest_ = may_rest;
    peer_rests_ &= may_rest;
    peer_is_deaf_ = false;
    // An early keepalive shows the peer that the keys are in use.
    heard_ns_ = next_ns_ = now_ns;
  }

  // A lone packet wakes the ends only briefly, and a busy spell for a few seconds after it.
  void count_traffic(Nanos now_ns) {
    keep_busy(std::min(std::max(busy_ns_, now_ns) + kPacketNs, now_ns + kLongestBusyNs), now_ns);
  }
  void wake(Nanos now_ns) { keep_busy(now_ns + kLongestBusyNs, now_ns); }

  void hear(Nanos now_ns) { heard_ns_ = now_ns; }
  void hear_traffic(Nanos now_ns) { keep_company(now_ns + kPacketNs, now_ns); }
  void hear(const Note& note, Nanos now_ns) {
    peer_rests_ = note.rests;
    peer_is_deaf_ = note.is_deaf;
    peer_busy_ns_ = now_ns;
    if (note.is_busy) keep_company(now_ns + kSilenceNs, now_ns);
  }

  [[nodiscard]] Nanos silence_ns(Nanos now_ns) const {
    return now_ns - std::min(heard_ns_, now_ns);
  }
  [[nodiscard]] bool is_overdue(Nanos now_ns) const { return now_ns >= overdue_ns(); }
  [[nodiscard]] bool peer_is_deaf() const { return peer_is_deaf_; }
  [[nodiscard]] bool is_idle(Nanos now_ns) const {
    return may_rest_ && now_ns >= std::max(busy_ns_, peer_busy_ns_) && silence_ns(now_ns) < kDeafNs;
  }

  // Of the next keepalive or, while a resting peer is overdue, of the next try at a handshake.
  [[nodiscard]] Nanos next_ns() const {
    return rests_ ? std::min(next_ns_, std::max(overdue_ns(), retry_ns_)) : next_ns_;
  }

  // Fills in its part of the note, and says whether to send it. `awaits_answer` keeps both awake.
  bool beat(Note& note, bool awaits_answer, Nanos now_ns) {
    note.is_deaf = silence_ns(now_ns) >= kDeafNs;
    note.is_busy = now_ns < busy_ns_ || awaits_answer || note.is_deaf;
    note.rests = is_idle(now_ns) && !note.is_busy;
    if (is_overdue(now_ns)) retry_ns_ = now_ns + kTickNs;
    if (note.rests && now_ns < next_ns_) return false;
    schedule(note.rests, now_ns);
    return true;
  }

  // Without keys. A peer that stays away is called less often, unless traffic waits for it.
  void call(Nanos now_ns) {
    if (heard_ns_ == 0) heard_ns_ = now_ns;
    schedule(silence_ns(now_ns) > kLongestHopeNs && now_ns >= busy_ns_, now_ns);
    retry_ns_ = next_ns_;
  }

 private:
  // A restarted peer is noticed in 0.8 s, which leaves room for 2.5 round trips of 600 ms in 3 s.
  static constexpr Nanos kTickNs = 200'000'000;
  static constexpr Nanos kSilenceNs = 3 * kTickNs;
  // The shortest that keeps an idle tunnel under 10 MB a day over IPv6. When one keepalive is lost,
  // three handshakes can cross a geostationary link and back before the peer counts as gone.
  static constexpr Nanos kRestNs = 1'300'000'000;
  static constexpr Nanos kJitterNs = 100'000'000;
  static constexpr Nanos kDeafNs = 2'500'000'000;
  static constexpr Nanos kPacketNs = 300'000'000;
  static constexpr Nanos kLongestBusyNs = 3'000'000'000;
  static constexpr Nanos kLongestHopeNs = 60'000'000'000;

  [[nodiscard]] Nanos overdue_ns() const {
    return heard_ns_ + (peer_rests_ ? kRestNs + kJitterNs : kSilenceNs + 1);
  }

  void keep_busy(Nanos until_ns, Nanos now_ns) {
    busy_ns_ = std::max(busy_ns_, until_ns);
    end_rest(now_ns);
  }

  void keep_company(Nanos until_ns, Nanos now_ns) {
    peer_busy_ns_ = std::max(peer_busy_ns_, until_ns);
    end_rest(now_ns);
  }

  void end_rest(Nanos now_ns) {
    if (rests_) next_ns_ = std::min(next_ns_, now_ns);
  }

  void schedule(bool rests, Nanos now_ns) {
    rests_ = rests;
    next_ns_ = now_ns + (rests ? kRestNs : kTickNs);
  }

  bool may_rest_ = false;
  bool rests_ = false;
  bool peer_rests_ = false;
  bool peer_is_deaf_ = false;
  Nanos retry_ns_ = 0;
  Nanos next_ns_ = 0;
  Nanos heard_ns_ = 0;
  Nanos busy_ns_ = 0;
  Nanos peer_busy_ns_ = 0;
};

}  // namespace burette::tunnel
