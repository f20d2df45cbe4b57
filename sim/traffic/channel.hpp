// An island client that downloads one flow after another.
#pragma once

#include <netinet/in.h>

#include <functional>

#include "traffic/poller.hpp"

namespace burette::traffic {

struct Downloads {
  std::uint64_t bytes = 0;
  std::uint64_t completed_flows = 0;
  std::uint64_t failed_flows = 0;
};

class Channel final : public Watcher {
 public:
  using FlowSizes = std::function<std::uint64_t()>;

  Channel(Poller& poller, const sockaddr_in& server, FlowSizes sizes, Downloads& totals);

 private:
  void open_flow();
  void on_ready() override;
  void request();
  void receive();

  Poller& poller_;
  sockaddr_in server_;
  FlowSizes sizes_;
  Downloads& totals_;
  Descriptor socket_;
  bool requested_ = false;
  std::uint64_t missing_bytes_ = 0;
};

}  // namespace burette::traffic
