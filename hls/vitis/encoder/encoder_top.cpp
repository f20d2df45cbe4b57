// The encoder as an IP block: IP packets in, UDP payloads out.
#include "kernels/encoder.hpp"
#include "kernels/portable_mac.hpp"
#include "vitis/serve.hpp"
#include "vitis/tops.hpp"

using namespace burette::codec;
using namespace burette::vitis;

void encoder_top(Stream& in, Stream& out, const EncoderSettings& settings, std::uint32_t serial,
                 EncoderStatus& status, std::uint64_t& next_event_ns) {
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
  serve<Encoder<PortableMac>>(in, out, settings, serial, status, next_event_ns);
}
