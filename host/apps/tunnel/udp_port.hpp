// The tunnel's socket. Datagrams of one size cross the kernel as one (UDP GSO and GRO).
#pragma once

#include <sys/socket.h>

#include <array>

#include "gateway/sealed/endpoint.hpp"
#include "lib/os/system.hpp"

namespace burette::tunnel {

class UdpPort final : public OuterPort {
 public:
  explicit UdpPort(Descriptor socket);

  [[nodiscard]] int fd() const { return socket_.get(); }

  // Gives `endpoint` datagrams: a batch if it `gathers`, or else those of one message.
  void receive(Endpoint& endpoint, Nanos now_ns, bool gathers);

  std::uint8_t* reserve(std::size_t bytes) override;
  void send(std::size_t bytes, const Address& to, std::uint8_t traffic_class,
            Nanos time_ns) override;
  void flush();

  [[nodiscard]] Counters counters() const;

 private:
  static constexpr std::size_t kMessages = 32;
  static constexpr std::size_t kMessageBytes = 65536;

  // Datagrams that lie one after another. Only the last may be shorter.
  struct Train {
    Address to;
    std::uint8_t traffic_class;
    iovec bytes;
    std::size_t datagram_bytes;
    std::size_t datagrams;
  };

  // The size of a train's datagrams, their traffic class, and this machine's address.
  struct alignas(cmsghdr) Control {
    std::array<char, 2 * CMSG_SPACE(sizeof(int)) + CMSG_SPACE(sizeof(in6_pktinfo))> bytes;
  };

  static msghdr message_for(Train& train, Control& control);
  void send_singly(const Train& train);

  Descriptor socket_;
  std::size_t longest_train_;
  std::size_t train_count_ = 0;
  std::size_t filled_bytes_ = 0;
  std::array<Train, kMessages> trains_{};
  std::array<Address, kMessages> senders_{};
  std::array<std::uint8_t, 4 * kMessageBytes> outgoing_{};
  std::array<std::array<std::uint8_t, kMessageBytes>, kMessages> incoming_{};

  UdpCounters count_{};
};

}  // namespace burette::tunnel
