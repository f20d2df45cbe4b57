// Stands in for both ports in virtual time, and keeps what they are given as text.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "gateway/sealed/ports.hpp"

namespace burette::tunnel {

class Recorder final : public InnerPort, public OuterPort {
 public:
  void deliver(Bytes packet, host::Nanos /*time_ns*/) override { record("inner", packet); }

  std::uint8_t* reserve(std::size_t bytes) override {
    datagram_.resize(bytes);
    return datagram_.data();
  }

  void send(std::size_t /*bytes*/, const Address& to, std::uint8_t traffic_class,
            host::Nanos /*time_ns*/) override {
    record(to.text() + (traffic_class == 0 ? "" : "+" + std::to_string(traffic_class)), datagram_);
  }

  // A list of "destination@hexadecimal". A traffic class follows the destination and a plus.
  std::string take() { return std::exchange(text_, {}); }

 private:
  void record(const std::string& destination, Bytes bytes) {
    constexpr char kDigits[] = "0123456789abcdef";
    text_ += destination + "@";
    for (const std::uint8_t byte : bytes) text_ += {kDigits[byte >> 4], kDigits[byte & 15]};
    text_ += ',';
  }

  std::vector<std::uint8_t> datagram_;
  std::string text_;
};

}  // namespace burette::tunnel
