// A fuzz target for the decoder. An input is a script: a real encoder fills a path with packets,
// which the script loses, repeats, reorders, alters or forges. It aborts if a promise is broken.
// A script whose first byte is 0 keeps to the block code. Any other may use both codes.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>

#include "kernels/wire.hpp"
#include "native/codec.hpp"
#include "tests/allocations.hpp"

namespace {

using namespace burette::codec;
using Bytes = std::vector<std::uint8_t>;

// What one input may ask for. Enough to go round the decoder's store, with the largest packets.
constexpr std::size_t kMostPackets = 5000;
constexpr std::size_t kMostProducts = 50'000'000;

// A source packet, and every unknown that a window decoder keeps.
constexpr unsigned kMostLearnt = 1 + 256;

void require(bool condition, const char* promise) {
  if (condition) return;
  std::fprintf(stderr, "Broken promise: %s.\n", promise);
  std::abort();
}

class Script {
 public:
  explicit Script(std::span<const std::uint8_t> bytes) : rest_(bytes) {}
  [[nodiscard]] bool ended() const { return rest_.empty(); }

  std::uint8_t byte() {
    if (ended()) return 0;
    const std::uint8_t first = rest_.front();
    rest_ = rest_.subspan(1);
    return first;
  }

  // Like a float, so that small and huge numbers are both one byte away. Up to 15 << 15.
  unsigned number() {
    const unsigned code = byte();
    return code % 16 << code / 16;
  }

 private:
  std::span<const std::uint8_t> rest_;
};

struct Path : PacketSink {
  void accept(std::span<std::uint8_t> packet, std::uint64_t /*time_ns*/) override {
    packets.emplace_back(packet.begin(), packet.end());
  }
  std::vector<Bytes> packets;
};

class Trial : PacketSink {
 public:
  explicit Trial(Script script) : script_(script), windows_(script_.byte() != 0) {
    sent_.reserve(kMostPackets);
    start_encoder();
    decoder_ = make_decoder(decoder_settings(), *this);
  }

  void run() {
    while (!script_.ended()) {
      step();
      check_counters();
    }
    pass_time(UINT64_MAX - now_ns_);
    require(check_counters() == 0, "no packet waits for ever");
  }

 private:
  struct Sent {
    Bytes packet;
    bool delivered;
  };

  void step() {
    switch (script_.byte() % (windows_ ? 11 : 10)) {
      case 0:
        return encode();
      case 1:
        return carry();
      case 2:
        next_ += script_.number();
        return;  // a burst of loss
      case 3:
        next_ -= std::min<std::size_t>(next_, script_.number());
        return;  // late, or again
      case 4:
        return pass_time(std::uint64_t{script_.number()} << 14);
      case 5:
        return encoder_->change(encoder_settings(), now_ns_);
      case 6:
        return change_decoder();
      case 7:
        return alter();
      case 8:
        return forge();
      case 10:
        encoder_->hurry(script_.byte(), now_ns_);
        return;
      default:
        honest_ = false;
        return start_encoder();  // it may draw the same numbers again
    }
  }

  EncoderSettings encoder_settings() {
    EncoderSettings code{};
    code.generation_size = std::clamp(script_.number(), 1U, kMaxGenerationSize);
    code.repair_count = repair_count_ = std::min(script_.number(), kMaxRepairCount);
    const unsigned deepest = kMaxBlockPackets / std::max(code.generation_size, code.repair_count);
    code.interleave = std::clamp(script_.number(), 1U, std::min(deepest, kMaxInterleave));
    code.timeout_ns = std::uint64_t{script_.number() + 1} << 14;
    code.threshold_bytes = script_.byte();
    code.defer_generations = script_.byte() % 4;
    overlap_ = 1;
    if (const unsigned window = windows_ ? script_.number() : 0) {
      code.window = std::clamp(window, code.generation_size, kMaxGenerationSize);
      code.least_repair = script_.byte() % (code.repair_count + 1);
      code.interleave = 1;
      code.defer_generations = 0;
      overlap_ = code.window / code.generation_size;
    }
    code.seamless = windows_ && script_.byte() % 2 != 0;
    return code;
  }

  DecoderSettings decoder_settings() {
    const std::uint64_t max_wait_ns = std::uint64_t{script_.number()} << 14;
    return {max_wait_ns != 0, max_wait_ns, std::uint64_t{script_.number()} << 10};
  }

  void start_encoder() {
    EncoderSettings code = encoder_settings();
    code.run = script_.byte() % 2;
    code.first_generation = -(script_.number() << 2);  // at the wrap, or before it
    code.first_sequence = -script_.number();
    encoder_.reset();
    encoder_ = make_encoder(code, path_);
  }

  // What decides a packet's flow, whether it is read as IPv4 or as IPv6.
  struct Shape {
    std::uint8_t version_and_words, protocol, filling, flows;

    void apply(Bytes& packet, unsigned number) const {
      std::ranges::fill(packet, filling + number % (flows + 1));
      const std::uint8_t next = version_and_words >> 4 == 6 ? protocol : 0;
      const std::uint8_t start[] = {version_and_words, 0, 0, 0, 0, 0, next, 0, 0, protocol};
      std::memcpy(packet.data(), start, std::min(sizeof start, packet.size()));
    }
  };

  Shape shape() {
    constexpr std::uint8_t kVersions[] = {0x45, 0x60, 0x4f, 0x40, 0};
    constexpr std::uint8_t kProtocols[] = {6, 17, 1};
    const unsigned kind = script_.byte();
    return {kVersions[kind % 5], kProtocols[kind % 3], script_.byte(), script_.byte()};
  }

  // Each packet ends with its number in `sent_`.
  void encode() {
    const unsigned count = script_.number();
    const unsigned least_bytes = script_.number();
    const unsigned spread_bytes = script_.byte();
    const Shape flows = windows_ ? shape() : Shape{};
    for (unsigned i = 0; i < count && sent_.size() < kMostPackets; ++i) {
      if (products_ > kMostProducts || path_.packets.size() > 2 * kMostPackets) return;
      const auto number = static_cast<std::uint16_t>(sent_.size());
      const unsigned bytes = sizeof number + least_bytes + i * 37 % (spread_bytes + 1);
      Bytes packet(std::min(bytes, kMaxPacketBytes), number * 3 + 1);
      if (windows_) flows.apply(packet, number);
      std::memcpy(&packet[packet.size() - sizeof number], &number, sizeof number);
      products_ += packet.size() * repair_count_ * overlap_;
      encoder_->push(packet, now_ns_);
      sent_.push_back({std::move(packet), false});
    }
  }

  void carry() {
    const unsigned count = script_.number();
    const unsigned lose_every = script_.number() + 1;
    for (unsigned i = 1; i <= count && next_ < path_.packets.size(); ++i, ++next_) {
      if (pushed_ > 2 * kMostPackets) return;
      if (lose_every == 1 || i % lose_every != 0) push(path_.packets[next_]);
    }
  }

  void alter() {
    if (next_ >= path_.packets.size()) return;
    Bytes packet = path_.packets[next_];
    packet[script_.number() % packet.size()] ^= script_.byte();
    if (const unsigned bytes = script_.number()) packet.resize(bytes % (2 * kMaxPacketBytes));
    honest_ = false;
    push(packet);
  }

  void forge() {
    Bytes packet(script_.number() % (2 * kMaxPacketBytes));
    for (std::size_t i = 0; i < packet.size() && i < kRepairPrefixBytes + 1; ++i) {
      packet[i] = script_.byte();
    }
    honest_ = false;
    push(packet);
  }

  void push(const Bytes& packet) {
    const std::uint64_t taken = delivered_;
    // With no spare capacity, so that ASan sees a read past its end.
    const Bytes exact(packet.begin(), packet.end());
    Bytes roomy(kLentHeadroomBytes + packet.size() + kLentTailroomBytes);
    const auto lent = std::span(roomy).subspan(kLentHeadroomBytes, packet.size());
    std::ranges::copy(packet, lent.begin());
    const bool lends = ++pushed_ % 3 != 0;
    watch([&] { lends ? decoder_->lend({&lent, 1}, now_ns_) : decoder_->push(exact, now_ns_); });
    require(delivered_ - taken <= most_waiting_ + kMostLearnt,
            "a packet releases at most what was held and what it can determine");
    most_waiting_ = most_waiting_ + kMostLearnt - (delivered_ - taken);
  }

  void pass_time(std::uint64_t delay_ns) {
    now_ns_ += delay_ns;
    encoder_->advance(now_ns_);
    watch([&] { decoder_->advance(now_ns_); });
  }

  void change_decoder() {
    watch([&] { decoder_->change(decoder_settings(), now_ns_); });
  }

  void watch(const auto& call) {
    const std::uint64_t before = allocations();
    call();
    require(allocations() == before, "the decoder allocates nothing");
    require(decoder_->next_event_ns() > now_ns_ || now_ns_ == UINT64_MAX, "no timer is overdue");
  }

  void accept(std::span<std::uint8_t> packet, std::uint64_t time_ns) override {
    ++delivered_;
    require(last_ns_ <= time_ns && time_ns <= now_ns_, "times never decrease");
    last_ns_ = time_ns;
    require(!packet.empty() && packet.size() <= kMaxPacketBytes, "a packet has a possible length");
    std::memset(packet.data() - kHeadroomBytes, 0xa5, kHeadroomBytes);
    if (!honest_) return;
    std::uint16_t number = 0;
    require(packet.size() >= sizeof number, "what is delivered was sent");
    std::memcpy(&number, packet.last(sizeof number).data(), sizeof number);
    require(number < sent_.size() && sent_[number].packet.size() == packet.size() &&
                std::memcmp(sent_[number].packet.data(), packet.data(), packet.size()) == 0,
            "what is delivered was sent");
    require(!std::exchange(sent_[number].delivered, true), "a packet is delivered once");
  }

  // Returns the packets that wait.
  std::uint64_t check_counters() {
    const auto named = decoder_->counters();
    const std::map<std::string_view, std::uint64_t> count(named.begin(), named.end());
    std::uint64_t dropped = 0;
    for (const auto& [name, value] : named) dropped += name.starts_with("dropped_") ? value : 0;
    const std::uint64_t whole = count.at("source_packets") + count.at("uncoded_packets");
    most_waiting_ = count.at("waiting_packets");
    require(count.at("received_packets") == pushed_ && count.at("delivered_packets") == delivered_,
            "input and output are counted");
    require(pushed_ == whole + count.at("repair_packets") + dropped, "input is taken or dropped");
    require(whole + count.at("recovered_packets") == delivered_ + most_waiting_,
            "a known packet is delivered or waits");
    require(!honest_ || count.at("failed_recoveries") + count.at("dropped_inconsistent") == 0,
            "an encoder's packets agree with each other");
    return most_waiting_;
  }

  Script script_;
  bool windows_;
  Path path_;
  std::unique_ptr<HostEncoder> encoder_;
  std::unique_ptr<HostDecoder> decoder_;
  std::vector<Sent> sent_;
  bool honest_ = true;    // the decoder has had only one encoder's packets, unaltered
  std::size_t next_ = 0;  // on the path
  unsigned repair_count_ = 0;
  unsigned overlap_ = 1;  // the steps whose repair covers a packet
  std::size_t products_ = 0;
  std::uint64_t now_ns_ = 0;
  std::uint64_t last_ns_ = 0;
  std::uint64_t pushed_ = 0;
  std::uint64_t delivered_ = 0;
  std::uint64_t most_waiting_ = 0;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t bytes) {
  Trial(Script({data, bytes})).run();
  return 0;
}
