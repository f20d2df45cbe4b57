// Puts the encoder and decoder kernels on Ethernet: IP packets in, UDP over IPv4 out, and back.
// Each serves one pair of neighbours. Frames that are not theirs, such as ARP, pass unchanged.
#pragma once

#include <memory>

#include "host/codec.hpp"
#include "host/stage.hpp"

namespace burette::host {

struct OuterAddresses {
  std::uint32_t source;
  std::uint32_t destination;
  std::uint16_t port;
};

std::unique_ptr<Stage> make_encoder_stage(const codec::EncoderSettings& settings,
                                          const OuterAddresses& outer);
std::unique_ptr<Stage> make_decoder_stage(const codec::DecoderSettings& settings,
                                          std::uint16_t port);

}  // namespace burette::host
