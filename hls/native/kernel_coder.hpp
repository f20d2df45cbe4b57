// Puts the kernels of both codes behind the Coder interface: gives each packet to its own kernel,
// and cuts it into beats on the way in.
#pragma once

#include "kernels/decoder.hpp"
#include "kernels/encoder.hpp"
#include "kernels/window_decoder.hpp"
#include "kernels/window_encoder.hpp"
#include "native/forms.hpp"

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
    if (has_windows_) advance(now_ns);
    const auto bytes = static_cast<unsigned>(std::min<std::size_t>(packet.size(), UINT32_MAX));
    const Intake intake = kernel.begin(prefix, bytes, now_ns, out_);
    const unsigned body_bytes = intake.bytes;
    if (body_bytes == 0) return;

    const Beat* body = as_beats(packet.last(body_bytes).data());
    const unsigned whole = body_bytes / kBeatBytes;
    // The last beat is read from a copy with zeros after it. A copy of fixed size is the quicker.
    const unsigned rest = body_bytes % kBeatBytes;
    if (whole != 0) {
      Mac::store(tail_[0], Mac::load(*as_beats(packet.last(kBeatBytes).data())));
    } else {
      std::memcpy(&tail_[0].bytes[kBeatBytes - rest], body, rest);
    }
    for (unsigned number = 0; number < whole; ++number) {
      kernel.put(intake, number, Mac::load(body[number]), out_);
    }
    if (rest != 0)
      kernel.put(intake, whole, Mac::load(*as_beats(&tail_[0].bytes[kBeatBytes - rest])), out_);
    kernel.end(intake, out_);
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

  // The block kernel numbers all uncoded packets, and counts those that cannot be sent.
  void push(std::span<const std::uint8_t> packet, std::uint64_t now_ns) override {
    if (packet.size() < least_windowed_bytes_ || packet.size() > kMaxPacketBytes) {
      return this->feed(this->block_, {}, packet, now_ns);
    }
    const Head back = flows_.link(packet.data(), packet.size(), this->window_.count());
    this->feed(this->window_, {0, back}, packet, now_ns);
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

  void push(std::span<const std::uint8_t> packet, std::uint64_t now_ns) override {
    if (packet.empty() || !has_window(packet[0])) {
      return this->feed(this->block_, read_prefix(packet), packet, now_ns);
    }
    this->begin_windows();
    this->feed(this->window_, read_prefix(packet), packet, now_ns);
  }

  void change(const DecoderSettings& settings, std::uint64_t now_ns) override {
    this->change_both(settings, now_ns);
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
