#include "linktest/server.hpp"

#include <linux/sock_diag.h>
#include <netinet/udp.h>

#include <algorithm>
#include <limits>

namespace burette::linktest {
namespace {

constexpr int kSocketQueueBytes = 32 << 20;

// A client that has been silent for this long gives way to another.
constexpr std::uint64_t kAbandonedNs = 3 * kNanosPerSecond;

template <typename Value>
Value socket_option(const Descriptor& socket, int name) {
  Value value{};
  socklen_t size = sizeof value;
  check(getsockopt(socket.get(), SOL_SOCKET, name, &value, &size), "cannot read a socket option");
  return value;
}

Big32 to_units(std::uint64_t time_ns, std::uint64_t opened_ns) {
  const std::uint64_t units = (time_ns - std::min(time_ns, opened_ns)) / kArrivalUnitNs;
  return std::clamp<std::uint64_t>(units, 1, std::numeric_limits<std::uint32_t>::max());
}

}  // namespace

Server::Server(Descriptor bound_socket) : socket_(std::move(bound_socket)) {
  enlarge_receive_buffer(socket_, kSocketQueueBytes);
  set_option(socket_, SOL_SOCKET, SO_TIMESTAMPNS, 1);
  const int joins = 1;  // only for speed, so a kernel may refuse
  setsockopt(fd(), SOL_UDP, UDP_GRO, &joins, sizeof joins);
  if (socket_option<int>(socket_, SO_DOMAIN) == AF_INET) {
    set_option(socket_, IPPROTO_IP, IP_PKTINFO, 1);
  } else {
    set_option(socket_, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1);
  }
}

bool Server::serve() {
  std::array<mmsghdr, kBatch> messages{};
  for (std::size_t at = 0; at < kBatch; ++at) {
    Slot& slot = slots_[at];
    slot.part = {slot.datagrams.data(), slot.datagrams.size()};
    messages[at].msg_hdr = {&slot.client,        sizeof slot.client,  &slot.part, 1,
                            slot.control.data(), slot.control.size(), 0};
  }
  const int count = recvmmsg(fd(), messages.data(), kBatch, MSG_DONTWAIT, nullptr);
  wall_.follow();
  for (int at = 0; at < count; ++at) {
    msghdr& request = messages[at].msg_hdr;
    const auto all = std::span(slots_[at].datagrams).first(messages[at].msg_len);
    const cmsghdr* joined = control_part(request, SOL_UDP, UDP_GRO);
    const std::size_t each = joined ? value_of<int>(*joined) : all.size();
    for (std::size_t start = 0; start < all.size(); start += each) {
      handle(all.subspan(start, std::min(each, all.size() - start)), request);
    }
  }
  return count == kBatch;
}

void Server::handle(std::span<const std::uint8_t> datagram, msghdr& request) {
  const std::size_t bytes = datagram.size();
  if (bytes < sizeof(Ping) || bytes > kMostPayloadBytes) return;
  Ping start;
  std::memcpy(static_cast<void*>(&start), datagram.data(), sizeof start);
  const std::uint64_t received_ns = wall_.to_monotonic(received_wall_ns(request));
  const Header& header = start.header;
  if (header.kind == kPing) return greet(start, received_ns, request);
  if (!test_ || test_->id != header.test || header.index >= test_->arrivals.size()) return;

  test_->heard_ns = received_ns;
  if (header.kind == kData && test_->arrivals[header.index] == 0) {
    test_->arrivals[header.index] = to_units(received_ns, test_->opened_ns);
  } else if (header.kind == kFetch) {
    report(*test_, header.index, bytes, request);
  } else if (header.kind == kClose) {
    test_.reset();
  }
}

void Server::greet(const Ping& ping, std::uint64_t received_ns, msghdr& request) {
  if (ping.packets > kMostPackets) return;
  const std::uint32_t id = ping.header.test;
  if (test_ && test_->id != id && received_ns < test_->heard_ns + kAbandonedNs) {
    Header busy{kBusy, id, ping.header.index};
    return answer(request, &busy, sizeof busy);
  }
  if (!test_ || test_->id != id) {
    // Only a client's first pings ask for room. A later one finds that its test is gone.
    if (ping.packets == 0) return;
    test_ = Test{id, received_ns, received_ns, socket_drops(), std::vector<Big32>(ping.packets)};
  }
  test_->heard_ns = received_ns;
  Pong pong{{kPong, id, ping.header.index},
            to_units(received_ns, test_->opened_ns),
            0,
            socket_drops() - test_->earlier_drops};
  pong.answered = to_units(monotonic_ns(), test_->opened_ns);
  answer(request, &pong, sizeof pong);
}

void Server::report(const Test& test, std::uint32_t first, std::size_t bytes, msghdr& request) {
  const std::size_t count = std::min(arrivals_in_report(bytes), test.arrivals.size() - first);
  Datagram report{{kReport, test.id, first}, {}};
  std::copy_n(&test.arrivals[first], count, report.words);
  answer(request, &report, sizeof(Header) + count * sizeof(Big32));
}

void Server::answer(msghdr& request, void* message, std::size_t bytes) {
  iovec part{message, bytes};
  msghdr reply = request;
  reply.msg_iov = &part;
  // The address that was asked must be the one that answers.
  cmsghdr* asked = control_part(request, IPPROTO_IP, IP_PKTINFO);
  if (asked == nullptr) asked = control_part(request, IPPROTO_IPV6, IPV6_PKTINFO);
  reply.msg_control = asked;
  reply.msg_controllen = asked ? asked->cmsg_len : 0;
  // The client asks again for whatever cannot be sent.
  sendmsg(fd(), &reply, MSG_DONTWAIT);
}

std::uint32_t Server::socket_drops() const {
  using Figures = std::array<std::uint32_t, SK_MEMINFO_VARS>;
  return socket_option<Figures>(socket_, SO_MEMINFO)[SK_MEMINFO_DROPS];
}

}  // namespace burette::linktest
