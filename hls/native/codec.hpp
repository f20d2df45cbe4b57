// The encoder and decoder kernels as a host program sees them: whole packets, in virtual time.
// Nothing is allocated after construction, except the vector that `counters` returns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "kernels/settings.hpp"

namespace burette::codec {

// Writable bytes before every packet given to a sink, for outer headers.
inline constexpr std::size_t kHeadroomBytes = 48;
// The same before every packet that is lent to a coder, which may put its own header there too.
inline constexpr std::size_t kLentHeadroomBytes = kHeadroomBytes + 8;
// The most that it pads one by.
inline constexpr std::size_t kLentTailroomBytes = 63;

class PacketSink {
 public:
  virtual ~PacketSink() = default;

  // The packet is lent for the call. Repair is made and losses are recovered from these same
  // bytes, so a sink may write to the headroom only. Times never decrease.
  // A sink must not push to or advance the coder that called it.
  virtual void accept(std::span<std::uint8_t> packet, std::uint64_t time_ns) = 0;
};

// An encoder takes IP packets and gives UDP payloads; a decoder does the reverse.
class Coder {
 public:
  virtual ~Coder() = default;

  // First handles the timers that are due by `now_ns`.
  virtual void push(std::span<const std::uint8_t> packet, std::uint64_t now_ns) = 0;

  // The same as a `push` of each, but the packets stay where they are until it returns. Only those
  // that are still needed then are copied, which spares uncoded packets and whole generations of
  // the block code. It may write to each one's headroom and coding header, and pad its body to a
  // multiple of 64 bytes.
  virtual void lend(std::span<const std::span<std::uint8_t>> packets, std::uint64_t now_ns) {
    for (const std::span<std::uint8_t> packet : packets) push(packet, now_ns);
  }

  // A timer's output carries the timer's due time, however late this is called.
  virtual void advance(std::uint64_t now_ns) = 0;

  // UINT64_MAX if no timer runs.
  [[nodiscard]] virtual std::uint64_t next_event_ns() const = 0;

  [[nodiscard]] virtual std::vector<std::pair<std::string_view, std::uint64_t>> counters()
      const = 0;
};

template <class Settings>
class Adjustable : public Coder {
 public:
  // Takes new settings at `now_ns`, and loses no packet. An encoder closes its open generations,
  // keeps its run and its numbering, and throws as make_encoder does, before it changes anything.
  virtual void change(const Settings& settings, std::uint64_t now_ns) = 0;
};

class HostEncoder : public Adjustable<EncoderSettings> {
 public:
  // For a link with time to spare. With a window, and if at least that many packets have had no
  // repair yet, it sends their share of the repair now and returns true.
  virtual bool hurry(unsigned least_packets, std::uint64_t now_ns) = 0;
};

using HostDecoder = Adjustable<DecoderSettings>;

// The instructions that do the field arithmetic. Every form gives the same bytes.
enum class Form { kPortable, kAvx2, kGfni, kNeon };

// The forms that this machine can run, slowest first.
std::vector<Form> runnable_forms();
Form best_form();
std::string_view name(Form form);

// Both throw std::invalid_argument for a setting out of range or a form that cannot run here.
std::unique_ptr<HostEncoder> make_encoder(const EncoderSettings& settings, PacketSink& sink,
                                          Form form = best_form());
std::unique_ptr<HostDecoder> make_decoder(const DecoderSettings& settings, PacketSink& sink,
                                          Form form = best_form());

}  // namespace burette::codec
