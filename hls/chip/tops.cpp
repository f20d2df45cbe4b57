// The two functions that an HLS compiler turns into modules. Each runs from reset, for ever.
#include <hls_stream.h>

#include "chip/decoder.hpp"
#include "chip/encoder.hpp"

using namespace burette::chip;

extern "C" void chip_encoder(hls::stream<Beat>& in, hls::stream<Beat>& out,
                             std::uint8_t generation_size, std::uint8_t repair_count,
                             std::uint16_t threshold_bytes, std::uint64_t timeout_ns,
                             std::uint32_t first_tag, std::uint16_t first_sequence) {
#pragma HLS interface mode = axis port = in
#pragma HLS interface mode = axis port = out
  Encoder encoder(
      {generation_size, repair_count, threshold_bytes, timeout_ns, first_tag, first_sequence});
  for (;;) encoder.serve(in, out);
}

extern "C" void chip_decoder(hls::stream<Beat>& in, hls::stream<Beat>& out) {
#pragma HLS interface mode = axis port = in
#pragma HLS interface mode = axis port = out
  Decoder decoder;
  for (;;) decoder.serve(in, out);
}
