#include "lib/packets/transmitter.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <cstring>
#include <functional>

#include "lib/packets/packet_socket.hpp"

namespace burette::host {
namespace {

// Each message is an offload request and a frame.
constexpr std::size_t kPacketOffset = sizeof(OffloadRequest) + kEthernetHeaderBytes;

std::span<const std::uint8_t> frame_in(const iovec& part) {
  return std::span(static_cast<const std::uint8_t*>(part.iov_base), part.iov_len)
      .subspan(sizeof(OffloadRequest));
}

bool is_untagged_ip(std::span<const std::uint8_t> frame) {
  return frame.size() > kEthernetHeaderBytes &&
         load16(&frame[kEtherTypeOffset]) ==
             (frame[kEthernetHeaderBytes] >> 4 == 6 ? kEtherTypeIpv6 : kEtherTypeIpv4);
}

// Linux takes joined datagrams from 6.2 on, but until 6.9 it could hand them to VXLAN uncut.
bool kernel_cuts_udp() {
  utsname system{};
  return uname(&system) == 0 && strverscmp(system.release, "6.9") >= 0;
}

}  // namespace

Transmitter::Transmitter(const std::string& interface, bool joins, Histogram& lateness)
    : socket_(open_packet_socket()),
      tag_room_(socket_, bind_to_interface(socket_, interface, 0)),
      longest_joined_bytes_(joins ? kEthernetHeaderBytes + tag_room_.mtu_bytes() : 0),
      coalescer_(kernel_cuts_udp()),
      lateness_(lateness) {
  set_option(socket_, SOL_PACKET, PACKET_VNET_HDR, 1);
  for (Batch& batch : batches_) {
    for (std::size_t index = 0; index < kBatchFrames; ++index) {
      batch.messages[index].msg_hdr.msg_iov = &batch.parts[index];
      batch.messages[index].msg_hdr.msg_iovlen = 1;
    }
  }
}

Transmitter::~Transmitter() {
  if (sender_.request_stop()) hand_over();  // wakes it
}

void Transmitter::accept(const Frame& frame) {
  if (frame.bytes.size() > kMaxFrameBytes) {
    ++count_.send_drops;
    return;
  }
  if (continues(frame)) return;
  end_run();
  Batch& open = batch(handed_);
  const auto message = std::span(open.bytes).subspan(open.used_bytes);
  open.due_ns[open.frames] = frame.time_ns;
  if (frame.bytes.size() <= longest_joined_bytes_ && is_untagged_ip(frame.bytes)) {
    std::memcpy(&message[sizeof(OffloadRequest)], frame.bytes.data(), kEthernetHeaderBytes);
    coalescer_.use(message.subspan(kPacketOffset));
    if (coalescer_.add(frame.bytes.subspan(kEthernetHeaderBytes))) return;
  }
  std::memcpy(&message[sizeof(OffloadRequest)], frame.bytes.data(), frame.bytes.size());
  end_frame({}, frame.bytes.size(), 1);
}

bool Transmitter::continues(const Frame& frame) {
  const Batch& open = batch(handed_);
  return !coalescer_.empty() && frame.bytes.size() > kEthernetHeaderBytes &&
         std::memcmp(&open.bytes[open.used_bytes + sizeof(OffloadRequest)], frame.bytes.data(),
                     kEthernetHeaderBytes) == 0 &&
         coalescer_.add(frame.bytes.subspan(kEthernetHeaderBytes));
}

void Transmitter::end_run() {
  if (coalescer_.empty()) return;
  auto [request, packet, segments] = coalescer_.take();
  if (segments > 1) {
    request.header_bytes += kEthernetHeaderBytes;
    request.checksum_start += kEthernetHeaderBytes;
  }
  end_frame(request, kEthernetHeaderBytes + packet.size(), segments);
}

void Transmitter::end_frame(const OffloadRequest& request, std::size_t bytes,
                            std::size_t segments) {
  Batch& open = batch(handed_);
  std::memcpy(&open.bytes[open.used_bytes], &request, sizeof request);
  open.parts[open.frames] = {&open.bytes[open.used_bytes], sizeof request + bytes};
  open.segments[open.frames] = segments;
  open.used_bytes += sizeof request + bytes;
  if (++open.frames == kBatchFrames || open.used_bytes > kBatchBytes / 2 - kPacketOffset) {
    dispatch(monotonic_ns() > open.due_ns[0] + kBehindNs);
  }
}

void Transmitter::flush() {
  end_run();
  dispatch(false);
}

void Transmitter::dispatch(bool behind) {
  if (Batch& open = batch(handed_); open.frames > 0) {
    if (behind || sent_ != handed_) {
      hand_over();
    } else {
      send(open);
      count(open);
    }
  }
  take_back(kBatches - 1);
}

Counters Transmitter::counters() {
  take_back(0);
  return named(count_);
}

void Transmitter::send(Batch& batch) {
  for (std::size_t done = 0; done < batch.frames;) {
    const int sent = sendmmsg(socket_.get(), &batch.messages[done], batch.frames - done, 0);
    if (sent < 0 && errno == EMSGSIZE && tag_room_.make_for(frame_in(batch.parts[done]))) continue;
    if (sent < 0) {  // too long for the interface, or the interface is down or full
      batch.left_ns[done++] = kNever;
    } else {
      std::fill_n(&batch.left_ns[done], sent, monotonic_ns());
      done += sent;
    }
  }
}

void Transmitter::count(Batch& batch) {
  for (std::size_t index = 0; index < batch.frames; ++index) {
    if (const Nanos left_ns = batch.left_ns[index]; left_ns == kNever) {
      count_.send_drops += batch.segments[index];
    } else {
      lateness_.record(left_ns - std::min(left_ns, batch.due_ns[index]), batch.segments[index]);
      count_.sent_frames += batch.segments[index];
    }
  }
  batch.frames = 0;
  batch.used_bytes = 0;
}

void Transmitter::hand_over() {
  // Started only now, so that it inherits the priority that the host has by then.
  if (!sender_.joinable()) {
    sender_ = std::jthread(std::bind_front(&Transmitter::send_what_is_handed_over, this));
  }
  ++handed_;
  handed_.notify_one();
}

void Transmitter::take_back(std::uint32_t most_outstanding) {
  for (; counted_ != sent_ || handed_ - counted_ > most_outstanding; ++counted_) {
    sent_.wait(counted_);
    count(batch(counted_));
  }
}

void Transmitter::send_what_is_handed_over(const std::stop_token& stop) {
  while (!stop.stop_requested() || sent_ != handed_) {
    handed_.wait(sent_);
    send(batch(sent_));
    ++sent_;
    sent_.notify_one();
  }
}

}  // namespace burette::host
