#include "lib/packets/transmitter.hpp"

#include <algorithm>
#include <cstring>
#include <functional>

#include "lib/packets/packet_socket.hpp"

namespace burette::host {
namespace {

std::span<const std::uint8_t> bytes_of(const iovec& part) {
  return {static_cast<const std::uint8_t*>(part.iov_base), part.iov_len};
}

}  // namespace

Transmitter::Transmitter(const std::string& interface, Histogram& lateness)
    : socket_(open_packet_socket()),
      tag_room_(socket_, bind_to_interface(socket_, interface, 0)),
      lateness_(lateness) {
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
  Batch& open = batch(handed_);
  std::memcpy(&open.bytes[open.used_bytes], frame.bytes.data(), frame.bytes.size());
  open.parts[open.frames] = {&open.bytes[open.used_bytes], frame.bytes.size()};
  open.due_ns[open.frames] = frame.time_ns;
  open.used_bytes += frame.bytes.size();
  if (++open.frames == kBatchFrames || open.used_bytes + kMaxFrameBytes > open.bytes.size()) {
    dispatch(monotonic_ns() > open.due_ns[0] + kBehindNs);
  }
}

void Transmitter::flush() { dispatch(false); }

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
    if (sent < 0 && errno == EMSGSIZE && tag_room_.make_for(bytes_of(batch.parts[done]))) continue;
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
      ++count_.send_drops;
    } else {
      lateness_.record(left_ns - std::min(left_ns, batch.due_ns[index]));
      ++count_.sent_frames;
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
