// The kernels' Verilog as a library: for `coding.target = "rtl"`, the tests, and counting cycles.
#include "bambu/verilated.hpp"

using namespace burette::chip;

namespace {

template <class Module, class... Settings>
std::unique_ptr<Kernel> make(const Settings&... settings) {
  return std::make_unique<VerilatedKernel<Module>>(settings...);
}

}  // namespace

const Library burette_chip_1{
    kBeatBytes,         kRows, kGenerations, kMaxPacketBytes, make<Vchip_encoder, EncoderSettings>,
    make<Vchip_decoder>};

// Plays many messages with no pause, and returns the cycles. With no generation it decodes.
extern "C" __attribute__((visibility("default"))) std::uint64_t burette_chip_cycles(
    std::uint8_t generation_size, std::uint8_t repair_count, const std::uint8_t* in,
    std::size_t in_bytes, std::uint8_t* out, std::size_t* out_bytes) {
  const auto play = [&](auto&& kernel) {
    *out_bytes = kernel.serve({in, in_bytes}, {out, *out_bytes});
    return kernel.cycles();
  };
  if (generation_size == 0) return play(VerilatedKernel<Vchip_decoder>());
  const EncoderSettings settings{generation_size, repair_count, 0, kLongestTimeoutNs, 0, 0};
  return play(VerilatedKernel<Vchip_encoder>(settings));
}
