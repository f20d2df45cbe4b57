#include "gateware.hpp"

#include "Vversa_sim.h"

namespace burette::versa {
namespace {

Vversa_sim& top() {
  static Vversa_sim model;
  return model;
}

}  // namespace

const Pins& pins() {
  Vversa_sim& t = top();
  static const Pins pins{
      &t.eth_clk,
      &t.sys_clk,
      &t.core_clk,
      &t.rst,
      &t.serial_rx,
      &t.serial_tx,
      {{{&t.world_rx_valid, &t.world_rx_data, &t.world_tx_valid, &t.world_tx_data},
        {&t.island_rx_valid, &t.island_rx_data, &t.island_tx_valid, &t.island_tx_data}}}};
  return pins;
}

void evaluate() {
  static Vversa_sim& model = top();
  model.eval();
}

}  // namespace burette::versa
