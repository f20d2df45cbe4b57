#include "apps/tunnel/tun_port.hpp"

#include <sys/uio.h>

#include "lib/packets/headers.hpp"

namespace burette::tunnel {
namespace {

using host::kEthernetHeaderBytes;
using host::OffloadRequest;

// Few enough that the other direction does not wait long.
constexpr std::size_t kBatchPackets = 64;

}  // namespace

// The offloader works on Ethernet frames, so each packet is read to where a frame would have it.
void TunPort::receive(Endpoint& endpoint, Nanos now_ns, bool gathers) {
  constexpr std::size_t kStart = kEthernetHeaderBytes - sizeof(OffloadRequest);
  receiver_ = &endpoint;
  for (batch_packets_ = 0; batch_packets_ < (gathers ? kBatchPackets : 1);) {
    const ssize_t bytes = read(fd(), &frame_[kStart], frame_.size() - kStart);
    if (bytes < 0 && errno == EAGAIN) return;
    check(bytes, "cannot read from the tunnel's interface");
    OffloadRequest request{};
    std::memcpy(&request, &frame_[kStart], sizeof request);
    request.checksum_start += kEthernetHeaderBytes;
    host::store16(&frame_[host::kEtherTypeOffset], frame_[kEthernetHeaderBytes] >> 4 == 6
                                                       ? host::kEtherTypeIpv6
                                                       : host::kEtherTypeIpv4);
    if (!offloader_.finish(request, std::span(frame_).first(kStart + bytes), now_ns, *this)) {
      ++count_.dropped_offload;
      ++batch_packets_;
    }
  }
}

void TunPort::accept(const host::Frame& frame) {
  ++batch_packets_;
  receiver_->from_inner(frame.bytes.subspan(kEthernetHeaderBytes), frame.time_ns);
}

void TunPort::deliver(Bytes packet, Nanos /*time_ns*/) {
  if (coalescer_.add(packet)) return;
  if (!coalescer_.empty()) {
    flush();
    if (coalescer_.add(packet)) return;
  }
  write({}, packet, 1);
}

void TunPort::flush() {
  if (coalescer_.empty()) return;
  const host::Coalescer::Joined joined = coalescer_.take();
  write(joined.request, joined.packet, joined.segments);
}

void TunPort::write(const OffloadRequest& request, Bytes packet, std::size_t segments) {
  const std::array<iovec, 2> parts{{{const_cast<OffloadRequest*>(&request), sizeof request},
                                    {const_cast<std::uint8_t*>(packet.data()), packet.size()}}};
  if (writev(fd(), parts.data(), parts.size()) < 0) count_.dropped_refused += segments;
}

}  // namespace burette::tunnel
