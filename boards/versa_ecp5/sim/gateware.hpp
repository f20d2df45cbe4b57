// The pins of the simulated gateware. Only gateware.cpp needs the code that Verilator generates.
#pragma once

#include <array>
#include <cstdint>

namespace burette::versa {

using Pin = std::uint8_t*;

struct EthernetPins {
  Pin rx_valid, rx_data, tx_valid, tx_data;
};

struct Pins {
  Pin eth_clk, sys_clk, core_clk, rst, serial_rx, serial_tx;
  std::array<EthernetPins, 2> ports;  // world, island
};

// The first call reads the memories' first contents from the working folder.
const Pins& pins();
void evaluate();

}  // namespace burette::versa
