// Lets a full-size packet leave an interface under one or two VLAN tags, as it would cross a wire.
//
// Linux allows a packet socket only one 802.1Q tag beyond the MTU. So the first frame that needs
// more raises the MTU, which is put back at the end.
#pragma once

#include <net/if.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <span>

#include "lib/os/system.hpp"
#include "lib/packets/headers.hpp"
#include "lib/stages/stage.hpp"

namespace burette::host {

class TagRoom {
 public:
  TagRoom(const Descriptor& socket, int interface_index)
      : socket_(socket), interface_index_(interface_index) {}
  TagRoom(const TagRoom&) = delete;
  TagRoom& operator=(const TagRoom&) = delete;
  ~TagRoom() {
    if (raised_bytes_ != 0 && mtu_bytes() == raised_bytes_) set_mtu(raised_bytes_ - kRoomBytes);
  }

  // For a frame that was refused as too long. True if it now fits.
  bool make_for(std::span<const std::uint8_t> frame) {
    const std::size_t tags_bytes = std::min(vlan_tags_bytes(frame), kRoomBytes);
    if (has_tried_ || tags_bytes == 0) return false;
    const std::size_t own_bytes = mtu_bytes();
    if (frame.size() > kEthernetHeaderBytes + tags_bytes + own_bytes) return false;
    has_tried_ = true;
    if (set_mtu(own_bytes + kRoomBytes)) raised_bytes_ = own_bytes + kRoomBytes;
    return raised_bytes_ != 0;
  }

  [[nodiscard]] std::size_t mtu_bytes() const {
    ifreq request{};
    return control(SIOCGIFMTU, request) ? request.ifr_mtu : 0;
  }

 private:
  static constexpr std::size_t kRoomBytes = 2 * kVlanTagBytes;

  // By index, since another interface may have taken the name.
  bool control(unsigned long command, ifreq& request) const {
    return if_indextoname(interface_index_, request.ifr_name) != nullptr &&
           ioctl(socket_.get(), command, &request) == 0;
  }

  bool set_mtu(std::size_t bytes) {
    ifreq request{};
    request.ifr_mtu = static_cast<int>(bytes);
    return control(SIOCSIFMTU, request);
  }

  const Descriptor& socket_;
  int interface_index_;
  bool has_tried_ = false;
  std::size_t raised_bytes_ = 0;
};

}  // namespace burette::host
