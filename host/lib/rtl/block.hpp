// The Verilated link and titrator as stages of a chain. They forward nothing until their
// registers are set.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "lib/stages/stage.hpp"

namespace burette::host {

class RtlBlock : public Stage {
 public:
  // Both act at the time of the last `advance` or `accept`, and may emit what is due by then.
  virtual void write_register(std::uint32_t address, std::uint32_t value) = 0;
  virtual std::uint32_t read_register(std::uint32_t address) = 0;
};

// A block takes memory as it fills, and gives it back. `reserved_bytes` are always resident, so
// that no page fault delays a frame while it holds less.
std::unique_ptr<RtlBlock> make_link(std::size_t reserved_bytes);
std::unique_ptr<RtlBlock> make_titrator(std::size_t reserved_bytes);

}  // namespace burette::host
