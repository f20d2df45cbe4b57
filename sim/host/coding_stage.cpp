#include "host/coding_stage.hpp"

#include <algorithm>
#include <array>

#include "host/headers.hpp"

namespace burette::host {
namespace {

constexpr std::size_t kOuterBytes = kIpv4HeaderBytes + kUdpHeaderBytes;
static_assert(kEthernetHeaderBytes + kOuterBytes <= codec::kHeadroomBytes);

std::uint16_t ether_type(const Frame& frame) {
  return frame.bytes.size() > kEthernetHeaderBytes ? load16(&frame.bytes[kEtherTypeOffset]) : 0;
}

class CodingStage : public Stage, protected codec::PacketSink {
 public:
  void advance(Nanos now_ns) override { coder_->advance(now_ns); }
  [[nodiscard]] Nanos next_event_ns() const override { return coder_->next_event_ns(); }

  [[nodiscard]] Counters counters() const override {
    Counters counters;
    for (const auto& [name, value] : coder_->counters()) counters.push_back({name, value});
    return counters;
  }

 protected:
  void code(const Frame& frame, std::span<const std::uint8_t> packet) {
    std::memcpy(neighbours_.data(), frame.bytes.data(), neighbours_.size());
    coder_->push(packet, frame.time_ns);
  }

  void pass(const Frame& frame) {
    coder_->advance(frame.time_ns);
    emit(frame);
  }

  // The Ethernet header goes into the headroom before the packet.
  void emit_packet(std::span<std::uint8_t> packet, Nanos time_ns) {
    std::uint8_t* frame = packet.data() - kEthernetHeaderBytes;
    std::memcpy(frame, neighbours_.data(), neighbours_.size());
    store16(frame + kEtherTypeOffset, packet[0] >> 4 == 6 ? kEtherTypeIpv6 : kEtherTypeIpv4);
    emit({{frame, kEthernetHeaderBytes + packet.size()}, time_ns});
  }

  std::unique_ptr<codec::Coder> coder_;

 private:
  std::array<std::uint8_t, kEtherTypeOffset> neighbours_{};
};

class EncoderStage final : public CodingStage {
 public:
  EncoderStage(const codec::EncoderSettings& settings, const OuterAddresses& outer) {
    coder_ = codec::make_encoder(settings, *this);
    constexpr std::uint16_t kDoNotFragment = 0x4000;
    outer_[0] = 0x45;
    store16(&outer_[6], kDoNotFragment);
    outer_[8] = 64;
    outer_[9] = kProtocolUdp;
    store32(&outer_[12], outer.source);
    store32(&outer_[16], outer.destination);
    store16(&outer_[kIpv4HeaderBytes], outer.port);
    store16(&outer_[kIpv4HeaderBytes + 2], outer.port);
  }

  void accept(const Frame& frame) override {
    const std::uint16_t type = ether_type(frame);
    if (type == kEtherTypeIpv4 || type == kEtherTypeIpv6) {
      code(frame, frame.bytes.subspan(kEthernetHeaderBytes));
    } else {
      pass(frame);
    }
  }

 private:
  // The UDP checksum stays zero, which over IPv4 means none.
  void accept(std::span<std::uint8_t> payload, Nanos time_ns) override {
    const std::span<std::uint8_t> packet(payload.data() - kOuterBytes,
                                         kOuterBytes + payload.size());
    std::memcpy(packet.data(), outer_.data(), kOuterBytes);
    store16(&packet[2], packet.size());
    store16(&packet[kIpv4HeaderBytes + 4], kUdpHeaderBytes + payload.size());
    seal_ipv4_header(packet.data());
    emit_packet(packet, time_ns);
  }

  std::array<std::uint8_t, kOuterBytes> outer_{};
};

class DecoderStage final : public CodingStage {
 public:
  DecoderStage(const codec::DecoderSettings& settings, std::uint16_t port) : port_(port) {
    coder_ = codec::make_decoder(settings, *this);
  }

  void accept(const Frame& frame) override {
    if (!is_coded(frame)) return pass(frame);
    const std::span<const std::uint8_t> packet = frame.bytes.subspan(kEthernetHeaderBytes);
    constexpr std::uint8_t kRepairType = 1;
    const bool repair = (packet[kOuterBytes] & 0x0F) == kRepairType;
    (repair ? repair_bytes_ : source_bytes_) += packet.size();
    code(frame, packet.subspan(kOuterBytes));
  }

  [[nodiscard]] Counters counters() const override {
    Counters counters = CodingStage::counters();
    counters.push_back({"link_source_bytes", source_bytes_});
    counters.push_back({"link_repair_bytes", repair_bytes_});
    return counters;
  }

 private:
  [[nodiscard]] bool is_coded(const Frame& frame) const {
    if (frame.bytes.size() <= kEthernetHeaderBytes + kOuterBytes) return false;
    const std::uint8_t* ip = &frame.bytes[kEthernetHeaderBytes];
    return ether_type(frame) == kEtherTypeIpv4 && ip[0] == 0x45 && ip[9] == kProtocolUdp &&
           load16(ip + kIpv4HeaderBytes + 2) == port_;
  }

  void accept(std::span<std::uint8_t> packet, Nanos time_ns) override {
    emit_packet(packet, time_ns);
  }

  std::uint16_t port_;
  std::uint64_t source_bytes_ = 0;
  std::uint64_t repair_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Stage> make_encoder_stage(const codec::EncoderSettings& settings,
                                          const OuterAddresses& outer) {
  return std::make_unique<EncoderStage>(settings, outer);
}

std::unique_ptr<Stage> make_decoder_stage(const codec::DecoderSettings& settings,
                                          std::uint16_t port) {
  return std::make_unique<DecoderStage>(settings, port);
}

}  // namespace burette::host
