// Times the window code beside swif-codec on one core, and prints each round's CPU times.
// bench/memory_code_bench.py makes the manual's table from those lines.
//
//   window_bench LIBRARY STEP REPAIR WINDOW LOSS
//
// All contenders code the same packets with the same repair keys, lose the same ones, and must
// recover the same bytes. Burette goes through its whole host interface, and delivers in order.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <deque>
#include <exception>
#include <iostream>
#include <map>
#include <random>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "bench/swif_library.hpp"
#include "kernels/wire.hpp"
#include "native/codec.hpp"

namespace {

using namespace burette::codec;
using burette::bench::SwifLibrary;
using Bytes = std::vector<std::uint8_t>;
using Number = std::uint32_t;
using Recovered = std::map<Number, Bytes>;

constexpr unsigned kPacketBytes = 1400;
constexpr unsigned kRoundPackets = 600;
// Once round Burette's stores, so that no timed round pays for touching a page first.
constexpr int kWarmUpRounds = 50;
constexpr int kRounds = 51;
constexpr std::uint64_t kPacketTimeNs = 1000;
constexpr std::uint64_t kLimitNs = 200 * kPacketTimeNs;

void require(bool condition, const char* fault) {
  if (!condition) throw std::runtime_error(fault);
}

std::int64_t cpu_ns() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

struct Sent {
  Bytes wire;  // as Burette's encoder made it
  bool repair;
  bool lost;
  Number number;  // of a source packet, or of the last one before a repair packet

  [[nodiscard]] unsigned key() const { return wire[2] << 8 | wire[3]; }
};

// The packets of the current round, and their fate. No contender is timed for making them.
class Stream : PacketSink {
 public:
  explicit Stream(const EncoderSettings& code)
      : sources_(kRoundPackets + kMaxGenerationSize, Bytes(kPacketBytes)),
        encoder_(make_encoder(code, *this)) {
    for (Bytes& packet : sources_) {
      std::ranges::generate(packet, std::ref(random_));
      packet[0] = 0;  // not IP, so that all are one flow
    }
  }

  void next_round(double loss) {
    loses_ = std::bernoulli_distribution(loss);
    sent.clear();
    first = end;
    for (; end < first + kRoundPackets; ++end) {
      std::memcpy(&source(end)[1], &end, sizeof end);
      encoder_->push(source(end), 0);
    }
  }

  // One of this round, or of the window before it.
  Bytes& source(Number number) { return sources_[number % sources_.size()]; }

  static Number number_of(std::span<const std::uint8_t> packet) {
    Number number = 0;
    std::memcpy(&number, &packet[1], sizeof number);
    return number;
  }

  Number first = 0;
  Number end = 0;
  std::vector<Sent> sent;
  Recovered lost;

 private:
  void accept(std::span<std::uint8_t> packet, std::uint64_t /*time_ns*/) override {
    const bool repair = is_repair(packet[0]);
    sent.push_back({{packet.begin(), packet.end()}, repair, loses_(random_), end});
    if (sent.back().lost && !repair) lost[end] = source(end);
  }

  std::mt19937 random_{kPacketBytes};  // NOLINT(bugprone-random-generator-seed): to be repeatable
  std::bernoulli_distribution loses_;
  std::vector<Bytes> sources_;
  std::unique_ptr<Coder> encoder_;
};

class BuretteCodec : PacketSink {
 public:
  BuretteCodec(const EncoderSettings& code, Stream& stream, Form form)
      : form(form),
        stream_(stream),
        encoder_(make_encoder(code, nowhere_, form)),
        decoder_(make_decoder({true, kLimitNs, 0}, *this, form)) {}

  std::int64_t encode() {
    const std::int64_t start_ns = cpu_ns();
    for (Number i = stream_.first; i < stream_.end; ++i) encoder_->push(stream_.source(i), 0);
    return cpu_ns() - start_ns;
  }

  std::int64_t decode() {
    const std::int64_t start_ns = cpu_ns();
    for (const Sent& packet : stream_.sent) {
      if (!packet.lost) decoder_->push(packet.wire, packet.number * kPacketTimeNs);
    }
    return cpu_ns() - start_ns;
  }

  Form form;
  Recovered recovered;

 private:
  struct Nowhere : PacketSink {
    void accept(std::span<std::uint8_t> /*packet*/, std::uint64_t /*time_ns*/) override {}
  };

  void accept(std::span<std::uint8_t> packet, std::uint64_t /*time_ns*/) override {
    const Number number = Stream::number_of(packet);
    if (stream_.lost.contains(number)) recovered[number].assign(packet.begin(), packet.end());
  }

  Stream& stream_;
  Nowhere nowhere_;
  std::unique_ptr<Coder> encoder_;
  std::unique_ptr<Coder> decoder_;
};

class SwifCodec {
 public:
  SwifCodec(const char* library, unsigned window, Stream& stream)
      : swif_(library), window_(window), stream_(stream) {}
  SwifCodec(const SwifCodec&) = delete;
  SwifCodec& operator=(const SwifCodec&) = delete;

  // Its encoder leaves symbols out once its window has slid, so each repair packet has a new one.
  // That costs three allocations and a pointer for each symbol.
  std::int64_t encode() {
    repair_.resize(stream_.sent.size(), Bytes(kPacketBytes));
    auto next = repair_.begin();
    const std::int64_t start_ns = cpu_ns();
    for (const Sent& packet : stream_.sent) {
      if (!packet.repair) continue;
      void* encoder = swif_.new_encoder(SwifLibrary::kFullDensityCode, 0, kPacketBytes, window_);
      for (Number i = packet.number + 1 - window_; i <= packet.number; ++i) {
        swif_.encoder_add(encoder, stream_.source(i).data(), i);
      }
      swif_.encoder_draw(encoder, packet.key(), 0);
      void* symbol = (next++)->data();
      swif_.build_repair(encoder, &symbol);
      swif_.release_encoder(encoder);
    }
    return cpu_ns() - start_ns;
  }

  std::int64_t decode() {
    auto next = repair_.begin();
    std::int64_t start_ns = cpu_ns();
    for (const Sent& packet : stream_.sent) {
      if (packet.repair) {
        Bytes& symbol = *next++;
        if (!packet.lost) take_repair(packet, symbol);
        continue;
      }
      start_ns += renew_before(packet.number);
      if (packet.lost) {
        missing_.insert(packet.number);
      } else {
        swif_.take_source(decoder_, stream_.source(packet.number).data(), packet.number);
      }
    }
    return cpu_ns() - start_ns;
  }

  Recovered recovered;

 private:
  void take_repair(const Sent& packet, Bytes& symbol) {
    swif_.decoder_reset(decoder_);
    for (Number i = packet.number + 1 - window_; i <= packet.number; ++i) {
      swif_.decoder_add(decoder_, i);
    }
    swif_.decoder_draw(decoder_, packet.key(), 0);
    swif_.take_repair(decoder_, symbol.data(), 0);
  }

  // Its decoder forgets nothing, and slows with every symbol. So it is replaced, about once a
  // window and when that loses no equation. Returns the time taken, which is not held against it.
  std::int64_t renew_before(Number number) {
    const Number oldest = number - window_;
    if (oldest < renewed_ || missing_.lower_bound(oldest) != missing_.end()) return 0;
    const std::int64_t start_ns = cpu_ns();
    if (decoder_ != nullptr) swif_.release_decoder(decoder_);
    decoder_ = swif_.new_decoder(SwifLibrary::kFullDensityCode, 0, kPacketBytes, window_, window_);
    swif_.set_callbacks(decoder_, nullptr, nullptr, on_decoded, this);
    for (Number i = oldest; i < number; ++i) {
      swif_.take_source(decoder_, stream_.source(i).data(), i);
    }
    renewed_ = number;
    return cpu_ns() - start_ns;
  }

  static void on_decoded(void* context, void* symbol, Number number) {
    auto& self = *static_cast<SwifCodec*>(context);
    const auto* bytes = static_cast<const std::uint8_t*>(symbol);
    self.recovered[number].assign(bytes, bytes + kPacketBytes);
    self.missing_.erase(number);
  }

  SwifLibrary swif_;
  unsigned window_;
  Stream& stream_;
  std::vector<Bytes> repair_;
  void* decoder_ = nullptr;
  Number renewed_ = 0;
  std::set<Number> missing_;
};

void play(std::string_view name, auto& codec, bool timed) {
  const std::int64_t encode_ns = codec.encode();
  const std::int64_t decode_ns = codec.decode();
  if (timed) std::cout << "round " << name << ' ' << encode_ns << ' ' << decode_ns << '\n';
}

}  // namespace

int main(int count, char** words) try {
  require(count == 6, "give LIBRARY STEP REPAIR WINDOW LOSS");
  EncoderSettings code{};
  code.generation_size = std::stoul(words[2]);
  code.repair_count = std::stoul(words[3]);
  code.window = std::stoul(words[4]);
  code.timeout_ns = 1'000'000'000;
  require(code.window > 0, "swif-codec needs a window");
  const double loss = std::stod(words[5]);

  Stream stream(code);
  SwifCodec swif(words[1], code.window, stream);
  std::deque<BuretteCodec> ours;
  for (const Form form : runnable_forms()) ours.emplace_back(code, stream, form);

  // The contenders take turns, so that all meet the same noise. A last round lets them finish.
  for (int round = -kWarmUpRounds; round <= kRounds; ++round) {
    const bool timed = round >= 0 && round < kRounds;
    stream.next_round(timed ? loss : 0);
    for (BuretteCodec& codec : ours) play(name(codec.form), codec, timed);
    if (round >= 0) play("swif", swif, timed);
  }

  require(std::ranges::includes(stream.lost, swif.recovered), "swif-codec decoded wrong bytes");
  for (const BuretteCodec& codec : ours) {
    require(codec.recovered == swif.recovered, "the decoders did not recover the same packets");
  }
  std::cout << "round_bytes " << kRoundPackets * kPacketBytes << "\nsources "
            << kRounds * kRoundPackets << "\nlost " << stream.lost.size() << "\nrecovered "
            << swif.recovered.size() << '\n';
} catch (const std::exception& error) {
  std::fprintf(stderr, "window_bench: %s\n", error.what());
  return 1;
}
