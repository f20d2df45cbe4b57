// The encoder and the decoder alone, so that a switch or a capture can stand between them and the
// titrator. Each is the host's, unless `chip` names a library with the chip's kernels.
#pragma once

#include <memory>

#include "apps/chain/coding_stages.hpp"
#include "native/chip_coder.hpp"

namespace burette::host {

class EncoderStage final : public CodingStage, private codec::PacketSink {
 public:
  EncoderStage(const codec::EncoderSettings& settings, const OuterAddresses& outer,
               const std::string& chip)
      : CodingStage(outer),
        encoder_(chip.empty() ? codec::make_encoder(settings, *this)
                              : codec::load_chip_encoder(chip, settings, *this)) {}

  void accept(const Frame& frame) override {
    if (!is_ip(frame)) return pass(frame);
    note_neighbours(frame);
    encoder_->push(ip_packet_of(frame), frame.time_ns);
  }
  void advance(Nanos now_ns) override { encoder_->advance(now_ns); }
  [[nodiscard]] Nanos next_event_ns() const override { return encoder_->next_event_ns(); }
  [[nodiscard]] Counters counters() const override { return encoder_->counters(); }

 private:
  void accept(std::span<std::uint8_t> payload, Nanos time_ns) override {
    emit_datagram(payload, time_ns);
  }

  std::unique_ptr<codec::Coder> encoder_;
};

class DecoderStage final : public ReceivingStage, private codec::PacketSink {
 public:
  DecoderStage(const codec::DecoderSettings& settings, const OuterAddresses& outer,
               const std::string& chip)
      : ReceivingStage(outer),
        decoder_(chip.empty() ? codec::make_decoder(settings, *this)
                              : codec::load_chip_decoder(chip, settings, *this)) {}

  void advance(Nanos now_ns) override { decoder_->advance(now_ns); }
  [[nodiscard]] Nanos next_event_ns() const override { return decoder_->next_event_ns(); }
  [[nodiscard]] Counters counters() const override {
    return joined(decoder_->counters(), named(count_));
  }

 private:
  void take_payload(std::span<const std::uint8_t> payload, Nanos time_ns) override {
    decoder_->push(payload, time_ns);
  }
  void accept(std::span<std::uint8_t> packet, Nanos time_ns) override {
    emit_packet(packet, time_ns);
  }

  std::unique_ptr<codec::Coder> decoder_;
};

}  // namespace burette::host
