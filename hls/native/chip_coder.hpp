// The chip's kernels as a host program's coders. They come from the shared library in `file`.
#pragma once

#include <memory>
#include <string>

#include "native/codec.hpp"

namespace burette::codec {

// Both throw std::invalid_argument for a setting that the chip lacks, or a file that will not load.
std::unique_ptr<Coder> load_chip_encoder(const std::string& file, const EncoderSettings& settings,
                                         PacketSink& sink);
std::unique_ptr<Coder> load_chip_decoder(const std::string& file, const DecoderSettings& settings,
                                         PacketSink& sink);

}  // namespace burette::codec
