// The two sides of a tunnel end.
#pragma once

#include "gateway/sealed/address.hpp"
#include "gateway/sealed/noise.hpp"
#include "lib/stages/stage.hpp"

namespace burette::tunnel {

// Toward this end's own network.
class InnerPort {
 public:
  virtual ~InnerPort() = default;
  virtual void deliver(Bytes packet, host::Nanos time_ns) = 0;
};

// Toward the peer. A datagram is written in place, and then sent.
class OuterPort {
 public:
  virtual ~OuterPort() = default;
  virtual std::uint8_t* reserve(std::size_t bytes) = 0;
  virtual void send(std::size_t bytes, const Address& to, std::uint8_t traffic_class,
                    host::Nanos time_ns) = 0;
};

}  // namespace burette::tunnel
