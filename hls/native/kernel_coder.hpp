// Puts the kernels of both codes behind the Coder interface: gives each packet to its own kernel,
// and cuts it into beats on the way in.
#pragma once

#include "kernels/decoder.hpp"
#include "kernels/encoder.hpp"
#include "kernels/window_decoder.hpp"
#include "kernels/window_encoder.hpp"
#include "native/forms.hpp"
#include "native/vector_combiner.hpp"

namespace burette::codec {

template <class Mac, class Interface, class Settings, template <class> class Block,
          template <class> class Window>
class KernelCoder : public Interface {
 public:
  KernelCoder(const Settings& settings, PacketSink& sink)
      : out_(sink), block_(settings), window_(settings) {}

  // In step, so that times never decrease at the sink.
  void advance(std::uint64_t now_ns) final {
    while (has_windows_ && window_.next_event_ns() <= now_ns &&
           window_.next_event_ns() != kNeverNs) {
      const std::uint64_t due_ns = window_.next_event_ns();
      block_.advance(due_ns, out_);
      window_.advance(due_ns, out_);
    }
    block_.advance(now_ns, out_);
    window_.advance(now_ns, out_);
  }

  [[nodiscard]] std::uint64_t next_event_ns() const final {
    return std::min(block_.next_event_ns(), window_.next_event_ns());
  }

  [[nodiscard]] NamedCounters counters() const final {
    return summed(named(block_.counters()), named(window_.counters()));
  }

 protected:
  template <class Kernel>
  void feed(Kernel& kernel, const Prefix& prefix, std::span<const std::uint8_t> packet,
            std::uint64_t now_ns) {
    // Both ends are read first, and can be on their way while the kernel does its bookkeeping.
    if (packet.size() > 2 * std::size_t{kBeatBytes}) {
      for (std::size_t beat = 0; beat < 3; ++beat) __builtin_prefetch(&packet[beat * kBeatBytes]);
      __builtin_prefetch(packet.last(kBeatBytes).data());
      __builtin_prefetch(&packet.back());
    }
    const Intake intake = begin(kernel, prefix, packet, now_ns);
    if (intake.bytes != 0) copy(kernel, intake, packet.last(intake.bytes));
  }

  // To the block kernel.
  void feed_on_loan(const Prefix& prefix, std::span<std::uint8_t> packet, std::uint64_t now_ns) {
    const Intake intake = begin(block_, prefix, packet, now_ns);
    if (intake.bytes == 0) return;
    const auto body = packet.last(intake.bytes);
    Beat* first = block_.store() + intake.address;
    Loans::mark(first, body.data());
    if (!intake.passes) {
      const unsigned beats = beats_for(intake.bytes);
      keep_first(body.data() + std::size_t{beats - 1} * kBeatBytes,
                 (intake.bytes - 1) % kBeatBytes + 1);
      out_.loans().add(first, beats);
      if constexpr (std::is_same_v<Block<Mac>, Encoder<Mac>>) {
        add_to_sums(block_.running_sums(), intake, {as_beats(body.data()), beats});
      }
    }
    block_.end(intake, out_);
  }

  void change_both(const Settings& settings, std::uint64_t now_ns) {
    advance(now_ns);
    block_.change(settings, now_ns, out_);
    window_.change(settings, now_ns, out_);
  }

  // Until then, the block code pays nothing for the other. Clocks are brought level at that point.
  void begin_windows() {
    if (!has_windows_) window_.advance(block_.now_ns(), out_);
    has_windows_ = true;
  }

  PacketLender out_;
  bool has_windows_ = false;
  alignas(kBeatBytes) Beat tail_[2]{};
  Block<Mac> block_;
  Window<Mac> window_;

 private:
  template <class Kernel>
  Intake begin(Kernel& kernel, const Prefix& prefix, std::span<const std::uint8_t> packet,
               std::uint64_t now_ns) {
    if (has_windows_) advance(now_ns);
    const auto bytes = static_cast<unsigned>(std::min<std::size_t>(packet.size(), UINT32_MAX));
    return kernel.begin(prefix, bytes, now_ns, out_);
  }

  template <class Kernel>
  [[gnu::always_inline]] void copy(Kernel& kernel, const Intake& intake,
                                   std::span<const std::uint8_t> body) {
    const Beat* beats = as_beats(body.data());
    const unsigned whole = intake.bytes / kBeatBytes;
    // The last beat is read from a copy with zeros after it. A copy of fixed size is the quicker.
    const unsigned rest = intake.bytes % kBeatBytes;
    if (whole != 0) {
      Mac::store(tail_[0], Mac::load(*as_beats(body.last(kBeatBytes).data())));
    } else {
      std::memcpy(&tail_[0].bytes[kBeatBytes - rest], beats, rest);
    }
    for (unsigned number = 0; number < whole; ++number) {
      kernel.put(intake, number, Mac::load(beats[number]), out_);
    }
    if (rest != 0) {
      kernel.put(intake, whole, Mac::load(*as_beats(&tail_[0].bytes[kBeatBytes - rest])), out_);
    }
    kernel.end(intake, out_);
  }

  static void add_to_sums(RunningSums<Mac>& sums, const Intake& packet,
                          std::span<const Beat> body) {
    if constexpr (requires { &Mac::add_to_all_rows; }) {
      if (packet.rows == Mac::kRows) {
        return Mac::add_to_all_rows(sums.sum(0) + 1, sums.factors(packet.index), body);
      }
    }
    for (unsigned number = 0; packet.rows != 0 && number < body.size(); ++number) {
      sums.add(packet.rows, packet.index, 1 + number, Mac::load(body[number]));
    }
  }

  // Clears the rest of a beat. It is quicker than a call to memset.
  static void keep_first(std::uint8_t* beat, unsigned bytes) {
    for (std::int8_t i = 0; i < std::int8_t{kBeatBytes}; ++i) {
      beat[i] &= i < static_cast<std::int8_t>(bytes) ? 0xff : 0;
    }
  }

  static const Beat* as_beats(const std::uint8_t* bytes) {
    return reinterpret_cast<const Beat*>(bytes);
  }
};

template <class Mac>
class Encoders final
    : public KernelCoder<Mac, HostEncoder, EncoderSettings, Encoder, WindowEncoder> {
 public:
  Encoders(const EncoderSettings& settings, PacketSink& sink)
      : Encoders::KernelCoder(settings, sink) {
    choose(settings);
  }

  [[gnu::noinline]] void push(std::span<const std::uint8_t> packet, std::uint64_t now_ns) override {
    if (is_for_block(packet)) return this->feed(this->block_, {}, packet, now_ns);
    const Head back = flows_.link(packet.data(), packet.size(), this->window_.count());
    this->feed(this->window_, {0, back}, packet, now_ns);
  }

  [[gnu::flatten]] void lend(std::span<const std::span<std::uint8_t>> packets,
                             std::uint64_t now_ns) override {
    if constexpr (!VectorMac<Mac>) return Coder::lend(packets, now_ns);
    const Loans::Term term{this->out_.loans()};
    for (const std::span<std::uint8_t> packet : packets) {
      is_for_block(packet) ? this->feed_on_loan({}, packet, now_ns) : push(packet, now_ns);
    }
  }

  void change(const EncoderSettings& settings, std::uint64_t now_ns) override {
    check(settings);
    choose(settings);
    EncoderSettings own = settings;
    own.seamless &= settings.window == 0;  // no more packets would come to an open generation
    this->change_both(own, now_ns);
  }

  bool hurry(unsigned least_packets, std::uint64_t now_ns) override {
    this->advance(now_ns);
    return this->window_.hurry(least_packets, now_ns, this->out_);
  }

 private:
  // That kernel also numbers all uncoded packets, and counts those that cannot be sent.
  [[nodiscard]] bool is_for_block(std::span<const std::uint8_t> packet) const {
    return packet.size() < least_windowed_bytes_ || packet.size() > kMaxPacketBytes;
  }

  void choose(const EncoderSettings& settings) {
    least_windowed_bytes_ =
        settings.window == 0 ? SIZE_MAX : std::max(settings.threshold_bytes, 1U);
    if (settings.window != 0) this->begin_windows();
  }

  std::size_t least_windowed_bytes_ = 0;
  FlowChain flows_;
};

template <class Mac>
class Decoders final
    : public KernelCoder<Mac, HostDecoder, DecoderSettings, Decoder, WindowDecoder> {
 public:
  Decoders(const DecoderSettings& settings, PacketSink& sink)
      : Decoders::KernelCoder(settings, sink) {}

  [[gnu::noinline]] void push(std::span<const std::uint8_t> packet, std::uint64_t now_ns) override {
    if (is_for_block(packet)) return this->feed(this->block_, read_prefix(packet), packet, now_ns);
    this->begin_windows();
    this->feed(this->window_, read_prefix(packet), packet, now_ns);
  }

  [[gnu::flatten]] void lend(std::span<const std::span<std::uint8_t>> packets,
                             std::uint64_t now_ns) override {
    if constexpr (!VectorMac<Mac>) return Coder::lend(packets, now_ns);
    const Loans::Term term{this->out_.loans()};
    for (const std::span<std::uint8_t> packet : packets) {
      is_for_block(packet) ? this->feed_on_loan(read_prefix(packet), packet, now_ns)
                           : push(packet, now_ns);
    }
    this->block_.tidy(this->out_);
  }

  void change(const DecoderSettings& settings, std::uint64_t now_ns) override {
    this->change_both(settings, now_ns);
  }

 private:
  static bool is_for_block(std::span<const std::uint8_t> packet) {
    return packet.empty() || !has_window(packet[0]);
  }
};

template <class Made, class Interface, class Settings>
std::unique_ptr<Interface> make(const Settings& settings, PacketSink& sink) {
  constexpr std::size_t kBytes = sizeof(Made);
  static_assert(kBytes <= 64'000'000, "docs/internals/coding.md promises less memory");
  return std::make_unique<Made>(settings, sink);
}

template <class Mac>
inline constexpr Makers kMakersFor{make<Encoders<Mac>, HostEncoder, EncoderSettings>,
                                   make<Decoders<Mac>, HostDecoder, DecoderSettings>};

}  // namespace burette::codec
