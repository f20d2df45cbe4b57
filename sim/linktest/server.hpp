// The far end of a link test: notes when each packet came, and tells the client afterwards, so
// that the return link is idle during the test. It holds one test at a time.
#pragma once

#include <netinet/in.h>

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "lib/os/sockets.hpp"
#include "linktest/message.hpp"

namespace burette::linktest {

class Server {
 public:
  explicit Server(Descriptor bound_socket);

  [[nodiscard]] int fd() const { return socket_.get(); }

  // Handles a batch of waiting datagrams. True if more may be waiting.
  bool serve();

 private:
  static constexpr std::size_t kBatch = 32;
  static constexpr std::size_t kControlBytes =
      kTimestampControlBytes + CMSG_SPACE(sizeof(int)) + CMSG_SPACE(sizeof(in6_pktinfo));

  struct Slot {
    std::array<std::uint8_t, 65536> datagrams;  // Linux may join several of one size
    iovec part;
    sockaddr_storage client;
    alignas(cmsghdr) std::array<char, kControlBytes> control;
  };

  struct Test {
    std::uint32_t id;
    std::uint64_t opened_ns;
    std::uint64_t heard_ns;
    std::uint32_t earlier_drops;
    std::vector<Big32> arrivals;
  };

  void handle(std::span<const std::uint8_t> datagram, msghdr& request);
  void greet(const Ping& ping, std::uint64_t received_ns, msghdr& request);
  void report(const Test& test, std::uint32_t first, std::size_t bytes, msghdr& request);
  void answer(msghdr& request, void* message, std::size_t bytes);
  [[nodiscard]] std::uint32_t socket_drops() const;

  Descriptor socket_;
  WallClock wall_;
  std::optional<Test> test_;
  std::vector<Slot> slots_{kBatch};
};

}  // namespace burette::linktest
