// Clamps the MSS of the TCP connections that cross the tunnel.
#pragma once

#include <cstdint>
#include <span>

namespace burette::tunnel {

bool is_syn(std::span<const std::uint8_t> packet);

// Lowers a SYN's MSS option to what fits in `mtu_bytes`. True if it changed.
bool clamp_mss(std::span<std::uint8_t> packet, std::size_t mtu_bytes);

}  // namespace burette::tunnel
