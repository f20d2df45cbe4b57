// A shared library with the chip's kernels in it. `make hls-open` builds one from their Verilog,
// and the tests build others from their C++.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "chip/settings.hpp"

namespace burette::chip {

class Kernel {
 public:
  virtual ~Kernel() = default;

  // Plays one message to the kernel. Returns how many bytes of messages it sent for it.
  virtual std::size_t serve(std::span<const std::uint8_t> in, std::span<std::uint8_t> out) = 0;
};

struct Library {
  unsigned beat_bytes, rows, generations, max_packet_bytes;
  std::unique_ptr<Kernel> (*encoder)(const EncoderSettings&);
  std::unique_ptr<Kernel> (*decoder)();
};

}  // namespace burette::chip

extern "C" __attribute__((visibility("default"))) const burette::chip::Library burette_chip_1;
