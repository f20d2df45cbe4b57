#include "traffic/channel.hpp"

#include "common/sockets.hpp"

namespace burette::traffic {

Channel::Channel(Poller& poller, const sockaddr_in& server, FlowSizes sizes, Downloads& totals)
    : poller_(poller), server_(server), sizes_(std::move(sizes)), totals_(totals) {
  open_flow();
}

void Channel::open_flow() {
  socket_ = open_socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK);
  requested_ = false;
  missing_bytes_ = sizes_();
  if (connect(socket_.get(), as_sockaddr(server_), sizeof server_) < 0 && errno != EINPROGRESS) {
    check(-1, "cannot connect to the world server");
  }
  poller_.watch(socket_.get(), EPOLLOUT, *this);
}

void Channel::on_ready() { requested_ ? receive() : request(); }

void Channel::request() {
  if (send(socket_.get(), &missing_bytes_, sizeof missing_bytes_, MSG_NOSIGNAL) < 0) {
    ++totals_.failed_flows;
    return open_flow();
  }
  requested_ = true;
  poller_.rewatch(socket_.get(), EPOLLIN, *this);
}

void Channel::receive() {
  // MSG_TRUNC discards the bytes without a copy. The kernel has already verified their checksums.
  constexpr std::size_t kAllWaiting = std::size_t{1} << 30;
  const ssize_t bytes = recv(socket_.get(), nullptr, kAllWaiting, MSG_TRUNC);
  if (bytes > 0) {
    totals_.bytes += bytes;
    missing_bytes_ -= bytes;
  } else if (bytes == 0 || errno != EAGAIN) {
    ++(missing_bytes_ == 0 ? totals_.completed_flows : totals_.failed_flows);
    open_flow();
  }
}

}  // namespace burette::traffic
