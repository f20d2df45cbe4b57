// Clocks a Verilated kernel, with its input always offered and its output always taken.
#pragma once

#include <cstring>
#include <stdexcept>

#include "Vchip_decoder.h"
#include "Vchip_encoder.h"
#include "chip/messages.hpp"
#include "native/chip_library.hpp"

namespace burette::chip {

template <class Module>
class VerilatedKernel final : public Kernel {
 public:
  template <class... Settings>
  explicit VerilatedKernel(const Settings&... settings) : top_(&context_) {
    (set(settings), ...);
    top_.out_TREADY = top_.reset = 1;
    top_.in_TVALID = top_.start_port = 0;
    for (int i = 0; i < 2; ++i) settle(), rise();
    top_.reset = 0;
    top_.start_port = 1;
  }

  // A kernel has finished with a message when it takes the next, so a tick follows. That has the
  // first message's time, at which nothing more can be due.
  std::size_t serve(std::span<const std::uint8_t> in, std::span<std::uint8_t> out) override {
    std::uint64_t tick = 0;
    std::memcpy(&tick, in.data(), sizeof tick);
    tick -= bytes_of(tick);
    const std::size_t sent = offer(in, out);
    return sent +
           offer({reinterpret_cast<const std::uint8_t*>(&tick), sizeof tick}, out.subspan(sent));
  }

  [[nodiscard]] std::uint64_t cycles() const { return cycles_; }

 private:
  // Far more than the longest recovery.
  static constexpr std::uint64_t kPatienceCycles = 1'000'000;

  void set(const EncoderSettings& settings) {
    top_.generation_size = settings.generation_size;
    top_.repair_count = settings.repair_count;
    top_.threshold_bytes = settings.threshold_bytes;
    top_.timeout_ns = settings.timeout_ns;
    top_.first_tag = settings.first_tag;
    top_.first_sequence = settings.first_sequence;
  }

  std::size_t offer(std::span<const std::uint8_t> in, std::span<std::uint8_t> out) {
    std::size_t sent = 0;
    top_.in_TVALID = 1;
    for (std::uint64_t taken_at = cycles_; !in.empty(); rise()) {
      std::memcpy(&top_.in_TDATA, in.data(), kBeatBytes);
      settle();
      if (top_.out_TVALID) {
        if (sent + kBeatBytes > out.size()) throw std::runtime_error("The Verilog sent too much.");
        std::memcpy(&out[sent], &top_.out_TDATA, kBeatBytes);
        sent += kBeatBytes;
      }
      if (top_.in_TREADY) {
        in = in.subspan(kBeatBytes);
        taken_at = cycles_;
      }
      if (cycles_ - taken_at > kPatienceCycles) throw std::runtime_error("The Verilog hangs.");
    }
    return sent;
  }

  void settle() {
    top_.clock = 0;
    top_.eval();
  }

  void rise() {
    top_.clock = 1;
    top_.eval();
    ++cycles_;
  }

  VerilatedContext context_;
  Module top_;
  std::uint64_t cycles_ = 0;
};

}  // namespace burette::chip
