#include "host/transmitter.hpp"

#include <cstring>

#include "host/packet_socket.hpp"

namespace burette::host {

Transmitter::Transmitter(const std::string& interface, Histogram& lateness)
    : socket_(open_packet_socket()), lateness_(lateness), bytes_(kBatchFrames * kMaxFrameBytes) {
  bind_to_interface(socket_, interface, 0);
  for (std::size_t index = 0; index < kBatchFrames; ++index) {
    messages_[index].msg_hdr.msg_iov = &frames_[index];
    messages_[index].msg_hdr.msg_iovlen = 1;
  }
}

void Transmitter::accept(const Frame& frame) {
  if (frame.bytes.size() > kMaxFrameBytes) {
    ++send_drops_;
    return;
  }
  std::memcpy(&bytes_[batched_bytes_], frame.bytes.data(), frame.bytes.size());
  frames_[batched_frames_] = {&bytes_[batched_bytes_], frame.bytes.size()};
  due_ns_[batched_frames_] = frame.time_ns;
  batched_bytes_ += frame.bytes.size();
  if (++batched_frames_ == kBatchFrames) flush();
}

void Transmitter::flush() {
  for (std::size_t done = 0; done < batched_frames_;) {
    const int sent = sendmmsg(socket_.get(), &messages_[done], batched_frames_ - done, 0);
    if (sent < 0) {  // too long for the interface, or the interface is down or full
      ++send_drops_;
      ++done;
      continue;
    }
    const Nanos now_ns = monotonic_ns();
    for (const std::size_t end = done + sent; done < end; ++done) {
      lateness_.record(now_ns - std::min(now_ns, due_ns_[done]));
    }
    sent_frames_ += sent;
  }
  batched_frames_ = 0;
  batched_bytes_ = 0;
}

Counters Transmitter::counters() const {
  return {{"sent_frames", sent_frames_}, {"send_drops", send_drops_}};
}

}  // namespace burette::host
