// The decoder as an IP block: UDP payloads in, IP packets out.
#include "kernels/decoder.hpp"
#include "kernels/portable_mac.hpp"
#include "vitis/serve.hpp"
#include "vitis/tops.hpp"

using namespace burette::codec;
using namespace burette::vitis;

void decoder_top(Stream& in, Stream& out, const DecoderSettings& settings, std::uint32_t serial,
                 DecoderStatus& status, std::uint64_t& next_event_ns) {
#pragma HLS interface mode = axis port = in
#pragma HLS interface mode = axis port = out
#pragma HLS interface mode = s_axilite port = settings
#pragma HLS interface mode = s_axilite port = serial
#pragma HLS interface mode = s_axilite port = status
#pragma HLS interface mode = s_axilite port = return
#pragma HLS interface mode = ap_vld port = next_event_ns
// Each field gets a register with its own name.
#pragma HLS disaggregate variable = settings
#pragma HLS disaggregate variable = status
// Every pointer in a kernel then names one memory.
#pragma HLS inline recursive
  serve<Decoder<PortableMac>>(in, out, settings, serial, status, next_event_ns);
}
