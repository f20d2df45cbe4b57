// The far end of a datagram: an IPv4 or IPv6 address with its port, as the socket calls take it.
#pragma once

#include <netdb.h>
#include <netinet/in.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <stdexcept>
#include <string>

namespace burette::tunnel {

struct Address {
  sockaddr_in6 storage{};  // or a sockaddr_in, and zeros
  // Which of this machine's addresses it called. With zeros, the kernel chooses.
  std::array<std::uint8_t, sizeof(in6_addr)> called{};

  // Text is "address/port".
  static Address parse(const std::string& text) {
    const std::size_t slash = text.find('/');
    addrinfo hints{};
    hints.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV;
    addrinfo* found = nullptr;
    if (getaddrinfo(text.substr(0, slash).c_str(), text.substr(slash + 1).c_str(), &hints,
                    &found) != 0) {
      throw std::invalid_argument(text + " is not an address and a port");
    }
    Address address;
    std::memcpy(&address.storage, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return address;
  }

  [[nodiscard]] std::string text() const {
    std::array<char, NI_MAXHOST> host{};
    std::array<char, NI_MAXSERV> port{};
    getnameinfo(reinterpret_cast<const sockaddr*>(&storage), sizeof storage, host.data(),
                host.size(), port.data(), port.size(), NI_NUMERICHOST | NI_NUMERICSERV);
    return std::string(host.data()) + "/" + port.data();
  }

  [[nodiscard]] bool is_ipv6() const { return storage.sin6_family == AF_INET6; }

  [[nodiscard]] std::span<const std::uint8_t> ip() const {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(&storage);
    if (is_ipv6()) return {bytes + offsetof(sockaddr_in6, sin6_addr), sizeof(in6_addr)};
    return {bytes + offsetof(sockaddr_in, sin_addr), sizeof(in_addr)};
  }

  // Whatever it called.
  bool operator==(const Address& other) const {
    return std::memcmp(&storage, &other.storage, sizeof storage) == 0;
  }
};

}  // namespace burette::tunnel
