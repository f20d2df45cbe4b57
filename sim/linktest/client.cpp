#include "linktest/client.hpp"

#include <linux/errqueue.h>
#include <linux/net_tstamp.h>
#include <netinet/udp.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <random>
#include <set>

namespace burette::linktest {
namespace {

constexpr int kSocketQueueBytes = 32 << 20;
constexpr std::uint64_t kHopelessNs = kNanosPerSecond;
constexpr int kMostSilentRounds = 4;

std::vector<std::uint64_t> offsets_ns(std::span<const Step> steps) {
  std::vector<std::uint64_t> offsets;
  std::uint64_t start_ns = 0;
  for (const Step& step : steps) {
    for (std::uint64_t packet = 0; packet < step.packets; ++packet) {
      offsets.push_back(start_ns + packet * step.duration_ns / step.packets);
    }
    start_ns += step.duration_ns;
  }
  return offsets;
}

// A link that compresses must not find the padding easy.
std::vector<std::uint8_t> noise(std::size_t bytes) {
  std::vector<std::uint8_t> noise(bytes);
  std::ranges::generate(noise, std::mt19937(std::random_device()()));
  return noise;
}

// Which of the socket's sends a message from its error queue is the timestamp of.
std::uint32_t stamped_send(msghdr& message) {
  sock_extended_err origin{};
  for (cmsghdr* part = CMSG_FIRSTHDR(&message); part; part = CMSG_NXTHDR(&message, part)) {
    if (part->cmsg_level != SOL_SOCKET) std::memcpy(&origin, CMSG_DATA(part), sizeof origin);
  }
  return origin.ee_data;
}

}  // namespace

Client::Client(Descriptor connected_socket, std::size_t payload_bytes)
    : socket_(std::move(connected_socket)),
      payload_bytes_(payload_bytes),
      test_(std::random_device()()) {
  if (payload_bytes < sizeof(Ping) || payload_bytes > kMostPayloadBytes) {
    throw std::invalid_argument("the payload's size is out of range");
  }
  enlarge_receive_buffer(socket_, kSocketQueueBytes);
  // Packets in a queue on this machine count against the send buffer, which must not fill first.
  if (setsockopt(socket_.get(), SOL_SOCKET, SO_SNDBUFFORCE, &kSocketQueueBytes, sizeof(int)) < 0) {
    set_option(socket_, SOL_SOCKET, SO_SNDBUF, kSocketQueueBytes);
  }
  set_option(socket_, SOL_SOCKET, SO_TIMESTAMPNS, 1);
  set_option(socket_, SOL_SOCKET, SO_TIMESTAMPING,
             int{SOF_TIMESTAMPING_TX_SCHED | SOF_TIMESTAMPING_TX_SOFTWARE |
                 SOF_TIMESTAMPING_OPT_ID | SOF_TIMESTAMPING_OPT_TSONLY});
}

Client::~Client() {
  const Ping close{{kClose, test_, 0}, 0, {}};
  ::send(socket_.get(), &close, sizeof close, MSG_DONTWAIT);
}

Echoes Client::ping(std::uint32_t packets, std::size_t wanted, std::uint64_t interval_ns,
                    std::uint64_t timeout_ns) {
  const std::uint32_t first = pings_;
  const std::uint64_t end_ns = now_ns() + timeout_ns;
  std::vector<std::uint64_t> sent_ns;
  Echoes echoes;
  while (now_ns() < end_ns) {
    Ping ping{{kPing, test_, pings_++}, packets, {}};
    sent_ns.push_back(transmit(&ping, sizeof ping));
    for (Answer answer; receive(answer, sent_ns.back() + interval_ns);) {
      const Header& header = answer.datagram.header;
      if (header.kind == kBusy) return {.times_ns = {}, .busy = true};
      const std::uint32_t number = header.index - first;
      if (header.kind != kPong || answer.bytes != sizeof(Pong) || number >= sent_ns.size())
        continue;
      Pong pong;
      std::memcpy(static_cast<void*>(&pong), &answer.datagram, sizeof pong);
      echoes.times_ns.insert(echoes.times_ns.end(),
                             {sent_ns[number], pong.received * kArrivalUnitNs,
                              pong.answered * kArrivalUnitNs, answer.received_ns});
      echoes.server_drops = pong.socket_drops;
      if (echoes.times_ns.size() == 4 * wanted) return echoes;
    }
  }
  return echoes;
}

std::vector<std::uint64_t> Client::send(std::span<const Step> steps, Batching batching) {
  const std::vector<std::uint64_t> due_ns = offsets_ns(steps);
  std::vector<std::uint64_t> sent_ns(due_ns.size());
  std::vector<std::uint8_t> batch = noise(batching.segments * payload_bytes_);
  if (batching.segments > 1) {
    set_option(socket_, SOL_UDP, UDP_SEGMENT, static_cast<int>(payload_bytes_));
  }

  const std::uint64_t start_ns = now_ns();
  std::size_t next = 0;
  while (next < due_ns.size()) {
    const std::uint64_t woke_ns = now_ns() - start_ns;
    const std::size_t due = std::ranges::upper_bound(due_ns, woke_ns) - due_ns.begin();
    while (next < due) {
      const std::size_t count = std::min(due - next, batching.segments);
      for (std::size_t at = 0; at < count; ++at) {
        const Header header{kData, test_, static_cast<std::uint32_t>(next + at)};
        std::memcpy(&batch[at * payload_bytes_], &header, sizeof header);
      }
      const std::uint64_t left_ns = transmit(batch.data(), count * payload_bytes_);
      std::fill_n(&sent_ns[next], count, left_ns);
      const bool hopeless = left_ns > start_ns + due_ns[next] + kHopelessNs;
      next += count;
      if (hopeless) {
        sent_ns.resize(next);
        return sent_ns;
      }
    }
    if (next < due_ns.size()) {
      wait(start_ns + std::max(due_ns[next], woke_ns + batching.tick_ns), false);
    }
  }
  return sent_ns;
}

std::vector<std::uint64_t> Client::fetch(std::size_t packets, std::uint64_t interval_ns,
                                         std::uint64_t timeout_ns) {
  std::vector<std::uint64_t> arrived_ns(packets);
  const std::size_t stride = arrivals_in_report(payload_bytes_);
  std::set<std::uint32_t> missing;
  for (std::size_t first = 0; first < packets; first += stride) missing.insert(first);

  const auto collect = [&](std::uint64_t until_ns) {
    for (Answer answer; !missing.empty() && receive(answer, until_ns);) {
      const std::uint32_t first = answer.datagram.header.index;
      if (answer.datagram.header.kind != kReport || !missing.contains(first)) continue;
      const std::size_t count = std::min(stride, packets - first);
      if (answer.bytes < sizeof(Header) + count * sizeof(Big32)) continue;
      for (std::size_t at = 0; at < count; ++at) {
        arrived_ns[first + at] = answer.datagram.words[at] * kArrivalUnitNs;
      }
      missing.erase(first);
    }
  };

  for (int silent_rounds = 0; !missing.empty();) {
    const std::vector<std::uint32_t> asked(missing.begin(), missing.end());
    for (const std::uint32_t first : asked) {
      Datagram request{{kFetch, test_, first}, {}};
      collect(transmit(&request, payload_bytes_) + interval_ns);
    }
    collect(now_ns() + timeout_ns);
    silent_rounds = missing.size() == asked.size() ? silent_rounds + 1 : 0;
    if (silent_rounds == kMostSilentRounds) throw std::runtime_error("its reports do not arrive");
    if (2 * missing.size() > asked.size()) interval_ns *= 2;
  }
  return arrived_ns;
}

std::uint64_t Client::transmit(const void* payload, std::size_t bytes) {
  std::uint64_t left_ns = wall_.follow() - began_ns_;
  check(::send(socket_.get(), payload, bytes, 0), "cannot send");
  // The kernel stamps a packet ahead of the interface's queue, and again in the driver. The last
  // stamp by now is the best: a packet that waits may be in the very queue under test.
  for (Answer stamp; read(stamp, MSG_ERRQUEUE);) {
    if (stamp.send_number == sends_) left_ns = stamp.received_ns;
  }
  ++sends_;
  return left_ns;
}

bool Client::receive(Answer& answer, std::uint64_t until_ns) {
  for (;;) {
    if (read(answer, 0)) {
      if (answer.bytes >= sizeof(Header) && answer.datagram.header.test == test_) return true;
    } else if (!read(answer, MSG_ERRQUEUE)) {
      wait(until_ns, true);
    }
    if (now_ns() >= until_ns) return false;
  }
}

bool Client::read(Answer& answer, int flags) {
  alignas(cmsghdr) std::array<char, 256> control;
  iovec part{&answer.datagram, sizeof answer.datagram};
  msghdr message{nullptr, 0, &part, 1, control.data(), control.size(), 0};
  const ssize_t bytes = recvmsg(socket_.get(), &message, flags | MSG_DONTWAIT);
  if (bytes < 0 && errno == EAGAIN) return false;
  answer.bytes = check(bytes, "cannot receive");
  answer.received_ns = wall_.to_monotonic(received_wall_ns(message)) - began_ns_;
  if (flags & MSG_ERRQUEUE) answer.send_number = stamped_send(message);
  return true;
}

void Client::wait(std::uint64_t until_ns, bool for_answer) const {
  std::array<pollfd, 2> watched{{{STDIN_FILENO, 0, 0}, {socket_.get(), POLLIN, 0}}};
  const timespec timeout = to_timespec(until_ns - std::min(until_ns, now_ns()));
  ppoll(watched.data(), for_answer ? 2 : 1, &timeout, nullptr);
  // The load must stop as soon as the user does.
  if (watched[0].revents != 0) throw std::runtime_error("interrupted");
}

}  // namespace burette::linktest
