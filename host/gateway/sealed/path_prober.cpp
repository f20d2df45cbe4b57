#include "gateway/sealed/path_prober.hpp"

#include <utility>

namespace burette::tunnel {
namespace {

constexpr std::size_t kLeastBytes = 512;  // which any path carries
// MAX_PROBES and PMTU_RAISE_TIMER of RFC 8899.
constexpr unsigned kMostProbes = 3;
constexpr host::Nanos kRaiseNs = 600'000'000'000;

}  // namespace

PathProber::PathProber(std::size_t ceiling_bytes)
    : ceiling_(ceiling_bytes), found_(ceiling_bytes), low_(ceiling_bytes), high_(ceiling_bytes) {}

void PathProber::set_ceiling(std::size_t bytes) {
  const std::size_t before = std::exchange(ceiling_, bytes);
  if (!peer_answers_) return settle(bytes);
  if (bytes > before) return search(bytes, bytes);
  if (bytes >= std::max(found_, high_)) return;
  settle(std::min(found_, bytes));
  doubt();
}

void PathProber::meet(bool peer_answers) {
  peer_answers_ = peer_answers;
  peers_question_ = 0;
  asked_bytes_ = 0;
  peer_answers ? doubt() : settle(ceiling_);
}

void PathProber::doubt() {
  if (peer_answers_ && trial_ == 0) search(found_, found_);
}

// The answer to an open question would not be about the new trial.
void PathProber::search(std::size_t high, std::size_t first_trial) {
  high_ = high;
  trial_ = first_trial;
  failures_ = 0;
  asked_bytes_ = 0;
}

void PathProber::settle(std::size_t bytes) {
  found_ = low_ = high_ = bytes;
  trial_ = 0;
}

void PathProber::hear(const Note& note) {
  if (note.question != 0 && std::exchange(peers_question_, note.question) != note.question) {
    own_answer_ = static_cast<std::uint16_t>(std::exchange(longest_opened_, 0));
  }
  if (note.answered == question_) answer_ = note.longest_bytes;
}

std::size_t PathProber::write(Note& note, host::Nanos now_ns) {
  if (awaits_answer() && answer_) judge(*answer_, now_ns);
  std::size_t probe_bytes = 0;
  if (!awaits_answer()) {
    const std::size_t sent_bytes = std::exchange(longest_sent_, 0);
    const bool is_used = sent_bytes > kLeastBytes;
    if (is_used && trial_ == 0 && found_ < ceiling_ && now_ns >= raise_ns_) {
      search(ceiling_, found_ + 1);
    }
    if (is_used || trial_ != 0) {
      probe_bytes = trial_;
      asked_bytes_ = std::max(sent_bytes, trial_);
      question_ = question_ % 255 + 1;
      answer_.reset();
    }
  }
  note.question = question_;
  note.answered = peers_question_;
  note.longest_bytes = own_answer_;
  return probe_bytes;
}

// A search halves the range. It tries the old size once more at its end, in case that was only
// unlucky.
void PathProber::judge(std::size_t arrived_bytes, host::Nanos now_ns) {
  const std::size_t asked_bytes = std::exchange(asked_bytes_, 0);
  if (trial_ == 0) {
    if (arrived_bytes < asked_bytes) doubt();
    return;
  }
  if (arrived_bytes >= trial_) {
    low_ = trial_;
  } else if (++failures_ < kMostProbes) {
    return;
  } else if (trial_ > low_) {
    high_ = trial_ - 1;
  } else {
    low_ = std::min(kLeastBytes, high_);
  }
  if (low_ < high_) return search(high_, (low_ + high_ + 1) / 2);
  // A size that is merely confirmed does not put off the look for a larger one.
  if (low_ != found_ || now_ns >= raise_ns_) raise_ns_ = now_ns + kRaiseNs;
  settle(low_);
}

}  // namespace burette::tunnel
