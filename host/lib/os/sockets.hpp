// Socket calls that the native programs share.
#pragma once

#include <arpa/inet.h>
#include <sys/socket.h>

#include <cstring>
#include <stdexcept>
#include <string>

#include "lib/os/system.hpp"

namespace burette {

inline Descriptor open_socket(int family, int type, int protocol = 0) {
  return Descriptor(check(socket(family, type | SOCK_CLOEXEC, protocol), "cannot open a socket"));
}

template <typename Value>
void set_option(const Descriptor& socket, int level, int name, const Value& value) {
  check(setsockopt(socket.get(), level, name, &value, sizeof value), "cannot set a socket option");
}

// Only the machine's root may pass net.core.rmem_max; others get that much.
inline void enlarge_receive_buffer(const Descriptor& socket, int bytes) {
  if (setsockopt(socket.get(), SOL_SOCKET, SO_RCVBUFFORCE, &bytes, sizeof bytes) < 0) {
    set_option(socket, SOL_SOCKET, SO_RCVBUF, bytes);
  }
}

template <typename Address>
const sockaddr* as_sockaddr(const Address& address) {
  return reinterpret_cast<const sockaddr*>(&address);
}

inline sockaddr_in ipv4_address(const std::string& text, std::uint16_t port) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(port);
  if (inet_pton(AF_INET, text.c_str(), &address.sin_addr) != 1) {
    throw std::invalid_argument(text + " is not an IPv4 address");
  }
  return address;
}

inline constexpr std::size_t kTimestampControlBytes = CMSG_SPACE(sizeof(timespec));

// Null if the message came without it.
inline cmsghdr* control_part(msghdr& message, int level, int type) {
  cmsghdr* part = CMSG_FIRSTHDR(&message);
  while (part && (part->cmsg_level != level || part->cmsg_type != type)) {
    part = CMSG_NXTHDR(&message, part);
  }
  return part;
}

template <typename Value>
Value value_of(const cmsghdr& part) {
  Value value{};
  std::memcpy(&value, CMSG_DATA(&part), sizeof value);
  return value;
}

// When the kernel received a message, by the wall clock. The socket needs SO_TIMESTAMPNS.
inline std::uint64_t received_wall_ns(msghdr& message) {
  const cmsghdr* part = control_part(message, SOL_SOCKET, SCM_TIMESTAMPNS);
  if (part == nullptr) throw std::logic_error("a message came without its timestamp");
  return to_ns(value_of<timespec>(*part));
}

}  // namespace burette
