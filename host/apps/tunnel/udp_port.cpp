#include "apps/tunnel/udp_port.hpp"

#include <linux/sock_diag.h>
#include <netinet/udp.h>

#include <bit>

#include "lib/os/sockets.hpp"

namespace burette::tunnel {
namespace {

constexpr int kBufferBytes = 16 << 20;
// The kernel's limits on one segmented send.
constexpr std::size_t kLongestTrain = 64;
constexpr std::size_t kLongestTrainBytes = 65000;

template <typename Value>
void append(msghdr& message, int level, int type, const Value& value) {
  auto* part =
      reinterpret_cast<cmsghdr*>(static_cast<char*>(message.msg_control) + message.msg_controllen);
  *part = {CMSG_LEN(sizeof value), level, type};
  std::memcpy(CMSG_DATA(part), &value, sizeof value);
  message.msg_controllen += CMSG_SPACE(sizeof value);
}

struct Arrival {
  std::size_t datagram_bytes;
  Ecn ecn;
};

// Also notes in `sender` which address it called.
Arrival read_arrival(mmsghdr& received, Address& sender) {
  msghdr& message = received.msg_hdr;
  Arrival arrival{received.msg_len, {}};
  for (cmsghdr* part = CMSG_FIRSTHDR(&message); part; part = CMSG_NXTHDR(&message, part)) {
    const auto is = [&](int level, int type) {
      return part->cmsg_level == level && part->cmsg_type == type;
    };
    if (is(SOL_UDP, UDP_GRO)) arrival.datagram_bytes = value_of<int>(*part);
    if (is(SOL_IP, IP_TOS)) arrival.ecn = ecn_of(value_of<std::uint8_t>(*part));
    if (is(SOL_IPV6, IPV6_TCLASS)) arrival.ecn = ecn_of(value_of<int>(*part));
    if (is(SOL_IP, IP_PKTINFO)) {
      const in_addr called = value_of<in_pktinfo>(*part).ipi_spec_dst;
      std::memcpy(sender.called.data(), &called, sizeof called);
    }
    if (is(SOL_IPV6, IPV6_PKTINFO)) {
      const in6_addr called = value_of<in6_pktinfo>(*part).ipi6_addr;
      std::memcpy(sender.called.data(), &called, sizeof called);
    }
  }
  return arrival;
}

}  // namespace

UdpPort::UdpPort(Descriptor socket) : socket_(std::move(socket)), longest_train_(kLongestTrain) {
  Address local;
  socklen_t size = sizeof local.storage;
  check(getsockname(fd(), reinterpret_cast<sockaddr*>(&local.storage), &size),
        "cannot read the address");
  const int is_wildcard = std::ranges::all_of(local.ip(), [](auto byte) { return byte == 0; });
  const int level = local.is_ipv6() ? SOL_IPV6 : SOL_IP;
  set_option(socket_, level, local.is_ipv6() ? IPV6_RECVPKTINFO : IP_PKTINFO, is_wildcard);
  set_option(socket_, level, local.is_ipv6() ? IPV6_RECVTCLASS : IP_RECVTOS, 1);
  set_option(socket_, SOL_UDP, UDP_GRO, 1);
  enlarge_receive_buffer(socket_, kBufferBytes);
  if (setsockopt(fd(), SOL_SOCKET, SO_SNDBUFFORCE, &kBufferBytes, sizeof kBufferBytes) < 0) {
    set_option(socket_, SOL_SOCKET, SO_SNDBUF, kBufferBytes);
  }
}

void UdpPort::receive(Endpoint& endpoint, Nanos now_ns, bool gathers) {
  const std::size_t wanted = gathers ? kMessages : 1;
  std::array<mmsghdr, kMessages> messages;
  std::array<iovec, kMessages> buffers;
  std::array<Control, kMessages> controls;
  for (std::size_t index = 0; index < wanted; ++index) {
    senders_[index] = {};
    buffers[index] = {incoming_[index].data(), kMessageBytes};
    messages[index].msg_hdr = {&senders_[index].storage,
                               sizeof(sockaddr_in6),
                               &buffers[index],
                               1,
                               &controls[index],
                               sizeof(Control),
                               0};
  }
  const int count = recvmmsg(fd(), messages.data(), wanted, MSG_DONTWAIT, nullptr);
  for (int index = 0; index < count; ++index) {
    Bytes rest(incoming_[index].data(), messages[index].msg_len);
    const auto [each, ecn] = read_arrival(messages[index], senders_[index]);
    count_.received_bytes += rest.size();
    do {
      const Bytes datagram = rest.first(std::min(each, rest.size()));
      rest = rest.subspan(datagram.size());
      ++count_.received_packets;
      endpoint.from_outer(datagram, senders_[index], ecn, now_ns);
    } while (!rest.empty());
  }
}

std::uint8_t* UdpPort::reserve(std::size_t bytes) {
  if (train_count_ == kMessages || filled_bytes_ + bytes > outgoing_.size()) flush();
  return &outgoing_[filled_bytes_];
}

void UdpPort::send(std::size_t bytes, const Address& to, std::uint8_t traffic_class,
                   Nanos /*time_ns*/) {
  Train* train = train_count_ == 0 ? nullptr : &trains_[train_count_ - 1];
  if (train == nullptr || train->to != to || train->to.called != to.called ||
      train->traffic_class != traffic_class || bytes > train->datagram_bytes ||
      train->bytes.iov_len != train->datagrams * train->datagram_bytes ||
      train->datagrams >= longest_train_ || train->bytes.iov_len + bytes > kLongestTrainBytes) {
    train =
        &(trains_[train_count_++] = {to, traffic_class, {&outgoing_[filled_bytes_], 0}, bytes, 0});
  }
  train->bytes.iov_len += bytes;
  ++train->datagrams;
  filled_bytes_ += bytes;
}

msghdr UdpPort::message_for(Train& train, Control& control) {
  const Address& to = train.to;
  msghdr message{&train.to.storage, sizeof to.storage, &train.bytes, 1, &control, 0, 0};
  const int level = to.is_ipv6() ? SOL_IPV6 : SOL_IP;
  if (train.datagrams > 1) {
    append(message, SOL_UDP, UDP_SEGMENT, static_cast<std::uint16_t>(train.datagram_bytes));
  }
  if (train.traffic_class != 0) {
    append(message, level, to.is_ipv6() ? IPV6_TCLASS : IP_TOS, int{train.traffic_class});
  }
  if (to.called == Address{}.called) return message;
  if (to.is_ipv6()) {
    append(message, level, IPV6_PKTINFO, in6_pktinfo{std::bit_cast<in6_addr>(to.called), 0});
  } else {
    const in_addr source = std::bit_cast<std::array<in_addr, 4>>(to.called)[0];
    append(message, level, IP_PKTINFO, in_pktinfo{0, source, {}});
  }
  return message;
}

void UdpPort::flush() {
  if (train_count_ == 0) return;
  std::array<mmsghdr, kMessages> messages;
  std::array<Control, kMessages> controls;
  for (std::size_t index = 0; index < train_count_; ++index) {
    controls[index] = {};
    messages[index].msg_hdr = message_for(trains_[index], controls[index]);
  }
  for (std::size_t done = 0; done < train_count_;) {
    const int sent = sendmmsg(fd(), &messages[done], train_count_ - done, MSG_DONTWAIT);
    if (sent < 0) {
      // Before Linux 6.11, a card that cannot do checksums refuses every train.
      if (errno == EIO) longest_train_ = 1;
      send_singly(trains_[done++]);
    }
    for (int index = 0; index < sent; ++index, ++done) {
      count_.sent_packets += trains_[done].datagrams;
      count_.sent_bytes += trains_[done].bytes.iov_len;
    }
  }
  train_count_ = filled_bytes_ = 0;
}

// So that each datagram is either sent or counted for its own reason.
void UdpPort::send_singly(const Train& train) {
  for (Bytes rest(static_cast<std::uint8_t*>(train.bytes.iov_base), train.bytes.iov_len);
       !rest.empty();) {
    const std::size_t bytes = std::min(train.datagram_bytes, rest.size());
    Train single{
        train.to, train.traffic_class, {const_cast<std::uint8_t*>(rest.data()), bytes}, bytes, 1};
    Control control{};
    const msghdr message = message_for(single, control);
    if (sendmsg(fd(), &message, MSG_DONTWAIT) >= 0) {
      ++count_.sent_packets;
      count_.sent_bytes += bytes;
    } else if (errno == EAGAIN || errno == ENOBUFS) {
      ++count_.dropped_send_buffer;
    } else {
      ++(errno == EMSGSIZE ? count_.dropped_too_big : count_.dropped_unreachable);
    }
    rest = rest.subspan(bytes);
  }
}

Counters UdpPort::counters() const {
  std::array<std::uint32_t, SK_MEMINFO_VARS> memory{};
  socklen_t size = sizeof memory;
  check(getsockopt(fd(), SOL_SOCKET, SO_MEMINFO, memory.data(), &size), "cannot count drops");
  UdpCounters counters = count_;
  counters.dropped_receive_buffer = memory[SK_MEMINFO_DROPS];
  return named(counters);
}

}  // namespace burette::tunnel
