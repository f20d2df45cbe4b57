// One end of a coded link, in virtual time: queue, coder and governor. The testbed and the tunnel
// both run this, and differ only in their framing. It allocates nothing for a packet.
//
//   adaptive:    send -> titrator -> encoder ---------------> framing
//   otherwise:   send -------------> encoder -> (titrator) -> framing
//                framing <- decoder <- receive, and reports go to the regulator
//
// Its two halves may be advanced apart. While it adapts, the sending half depends on what the
// other has received only at `next_report_ns`.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "gateway/exchange.hpp"
#include "gateway/regulator.hpp"
#include "lib/counters.hpp"

namespace burette::host {

// The port in the frames that the published rule sees, whatever the real ones are.
inline constexpr std::uint16_t kTitratedPort = 7373;

struct GatewaySettings {
  codec::EncoderSettings encoder;
  codec::DecoderSettings decoder;
  std::uint32_t first_serial;
};

// How packets cross the link. Each `packet` here starts with the coding header.
class Framing {
 public:
  virtual ~Framing() = default;

  // Returns the bytes that the regulator should charge, or 0 if nothing was sent.
  virtual std::size_t transmit(std::span<const std::uint8_t> packet, Nanos time_ns) = 0;
  // Offers each frame as it leaves the adaptive queue. True if it crossed as it is, with no header.
  virtual bool transmit_bare(const Frame& frame, bool needs_code) = 0;
  // An IP packet from the peer. It has the codec's headroom.
  virtual void deliver(std::span<std::uint8_t> ip_packet, Nanos time_ns) = 0;

  // For the header of a report. Nothing while none can be sent.
  virtual std::optional<std::uint32_t> next_report_number() = 0;
  // Whether all that is received is known to be the peer's.
  [[nodiscard]] virtual bool authenticates() const = 0;
  // Whether neither end has traffic, so that reports would only cost.
  [[nodiscard]] virtual bool is_idle(Nanos /*now_ns*/) const { return false; }
};

class Gateway final : private Regulator::Owner {
 public:
  Gateway(const GatewaySettings& settings, Framing& framing);

  // In each half, times never decrease. Follow a batch with that half's `advance`.
  void send(const Frame& frame);
  void send(std::span<const std::uint8_t> ip_packet, Nanos now_ns);
  // A control packet of the framing's own, with the codec's headroom. It is paced like any other.
  void send_control(std::span<std::uint8_t> packet, Nanos now_ns);
  void advance_sending(Nanos now_ns);
  [[nodiscard]] Nanos next_sending_ns() const;
  [[nodiscard]] Nanos next_report_ns() const;
  // The link's true rate, for an experiment in which a pinned gateway is told it.
  void tell_rate(std::uint64_t rate_bps, Nanos now_ns);
  // For a host that has woken late: in adaptive mode, the link's time before this is not made up.
  void forgo_until(Nanos time_ns);

  void receive(std::span<const std::uint8_t> packet, Nanos now_ns);
  // The same, on the terms of Coder::lend.
  void receive_lent(std::span<std::uint8_t> packet, Nanos now_ns);
  void count_bare_arrival(std::size_t ip_bytes) { exchange_.count_received(ip_bytes); }
  void advance_receiving(Nanos now_ns) { decoder_->advance(now_ns); }
  [[nodiscard]] Nanos next_receiving_ns() const { return decoder_->next_event_ns(); }

  // The rest acts at `now_ns`, to which both halves have been advanced. The caller owns titrators.

  // The governor's code, and the delivery that an adaptive peer has asked for, stay in force.
  void set_code(const codec::EncoderSettings& encoder, const codec::DecoderSettings& decoder,
                Nanos now_ns);
  // Whether the peer can decode the code with memory. Until it says so, it gets blocks.
  void allow_windows(bool allows, Nanos now_ns);
  // The published rule, or null for none. What the old titrator would have sent leaves at once.
  void titrate(RtlBlock* titrator, Nanos now_ns);
  // Adaptive mode, from the start or not at all.
  void regulate(const RegulatorSettings& settings, RtlBlock& titrator, Nanos now_ns);
  // The peer's new encoder may draw a run and generations that the old decoder remembers.
  void forget_peer(Nanos now_ns);

  // By part, such as "decoder".
  [[nodiscard]] std::map<std::string, Counters> counters() const;

 private:
  template <void (Gateway::*kTake)(std::span<std::uint8_t>, Nanos)>
  struct PacketOutlet final : codec::PacketSink {
    explicit PacketOutlet(Gateway& owner) : owner(owner) {}
    void accept(std::span<std::uint8_t> packet, Nanos time_ns) override {
      (owner.*kTake)(packet, time_ns);
    }
    Gateway& owner;
  };

  void release(const Frame& frame, bool is_coded) override;
  bool send_report(const Wishes& wishes, bool is_long, Nanos now_ns) override;
  [[nodiscard]] bool is_idle(Nanos now_ns) const override { return framing_.is_idle(now_ns); }
  void take_encoded(std::span<std::uint8_t> packet, Nanos time_ns);
  void take_titrated(const Frame& frame);
  void take_decoded(std::span<std::uint8_t> packet, Nanos time_ns);
  void transmit(std::span<const std::uint8_t> packet, Nanos time_ns);
  bool hear(const Report& report, Nanos now_ns);
  [[nodiscard]] Counters decoder_counters() const;
  [[nodiscard]] Counters governor_counters() const;

  Framing& framing_;
  PacketOutlet<&Gateway::take_encoded> encoded_{*this};
  Outlet<Gateway, &Gateway::take_titrated> titrated_{*this};
  PacketOutlet<&Gateway::take_decoded> decoded_{*this};

  std::unique_ptr<codec::HostEncoder> encoder_;
  std::unique_ptr<codec::HostDecoder> decoder_;
  codec::EncoderSettings own_code_;
  bool allows_windows_ = false;
  codec::DecoderSettings own_delivery_;
  Counters earlier_decoders_;
  Exchange exchange_;
  std::optional<Regulator> regulator_;
  RtlBlock* titrator_ = nullptr;  // under the published rule
  GatewayCounters count_{};
  std::array<std::uint8_t, kEthernetHeaderBytes + codec::kMaxPacketBytes> frame_{};
};

}  // namespace burette::host
