// Puts a kernel behind the Coder interface: cuts packets into beats, and joins beats into packets.
#pragma once

#include "host/forms.hpp"
#include "kernels/decoder.hpp"
#include "kernels/encoder.hpp"

namespace burette::codec {

template <class Mac>
class PacketJoiner {
 public:
  explicit PacketJoiner(PacketSink& sink) : sink_(sink) {}

  void begin(const Envelope& envelope, Beat* /*body*/) {
    std::uint8_t* start = &buffer_[kBodyOffset - envelope.prefix_bytes];
    write_prefix(start, envelope.prefix);  // the body overwrites what is not wanted of it
    packet_ = {start, envelope.prefix_bytes + envelope.body_bytes};
    time_ns_ = envelope.time_ns;
  }

  void put(unsigned number, const typename Mac::Word& beat) {
    Mac::store(reinterpret_cast<Beat*>(&buffer_[kBodyOffset])[number], beat);
  }

  void end() { sink_.accept(packet_, time_ns_); }

 private:
  static constexpr std::size_t kBeat = kBeatBytes;
  static constexpr std::size_t kBodyOffset = beats_for(kHeadroomBytes + kRepairPrefixBytes) * kBeat;

  PacketSink& sink_;
  std::span<std::uint8_t> packet_;
  std::uint64_t time_ns_ = 0;
  alignas(kBeatBytes) std::uint8_t buffer_[kBodyOffset + kMaxBodyBeats * kBeat]{};
};

template <class Mac, template <class> class Kernel, class Settings>
class KernelCoder final : public Adjustable<Settings> {
 public:
  KernelCoder(const Settings& settings, PacketSink& sink) : out_(sink), kernel_(settings) {}

  static std::unique_ptr<Adjustable<Settings>> make(const Settings& settings, PacketSink& sink) {
    static_assert(sizeof(KernelCoder) <= kMaxMemoryBytes, "docs/coding.md promises less memory");
    return std::make_unique<KernelCoder>(settings, sink);
  }

  void push(std::span<const std::uint8_t> packet, std::uint64_t now_ns) override {
    const auto bytes = static_cast<unsigned>(std::min<std::size_t>(packet.size(), UINT32_MAX));
    const unsigned body_bytes = kernel_.begin(read_prefix(packet), bytes, now_ns, out_);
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
      kernel_.put(number, Mac::load(body[number]), out_);
    }
    if (rest != 0)
      kernel_.put(whole, Mac::load(*as_beats(&tail_[0].bytes[kBeatBytes - rest])), out_);
    kernel_.end(out_);
  }

  void change(const Settings& settings, std::uint64_t now_ns) override {
    check(settings);
    kernel_.change(settings, now_ns, out_);
  }

  void advance(std::uint64_t now_ns) override { kernel_.advance(now_ns, out_); }
  [[nodiscard]] std::uint64_t next_event_ns() const override { return kernel_.next_event_ns(); }
  [[nodiscard]] NamedCounters counters() const override { return named(kernel_.counters()); }

 private:
  static constexpr std::size_t kMaxMemoryBytes = 48'000'000;

  static const Beat* as_beats(const std::uint8_t* bytes) {
    return reinterpret_cast<const Beat*>(bytes);
  }

  alignas(kBeatBytes) Beat tail_[2]{};
  PacketJoiner<Mac> out_;
  Kernel<Mac> kernel_;
};

template <class Mac>
inline constexpr Makers kMakersFor{KernelCoder<Mac, Encoder, EncoderSettings>::make,
                                   KernelCoder<Mac, Decoder, DecoderSettings>::make};

}  // namespace burette::codec
