// What the host's programs count, declared as in hls/kernels/counters.hpp.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "kernels/counters.hpp"

// clang-format off
#define BURETTE_RECEIVER_COUNTERS(X) \
  X(received_frames, event, frames, "Taken from the interface.") \
  X(receive_drops, fault, frames, "the host fell behind, and its socket dropped {count} frames") \
  X(offload_drops, fault, frames, "{count} frames asked for an offload that the host cannot do")

#define BURETTE_TRANSMITTER_COUNTERS(X) \
  X(sent_frames, event, frames, "Given to the interface.") \
  X(send_drops, fault, frames, "the outgoing interface refused {count} frames")

#define BURETTE_CAPTURE_COUNTERS(X) \
  X(captured_frames, event, frames, "Passed this point of the chain.") \
  X(unwritten_frames, fault, frames, "{count} frames could not be written to the capture file")

#define BURETTE_CENSUS_COUNTERS(X) \
  X(packets, event, packets, "Reached the island host.") \
  X(bytes, event, bytes, "Reached the island host, with IP headers.") \
  X(program_tcp_bytes, event, bytes, "TCP payload for the user's own programs, without retransmissions.") \
  X(program_udp_bytes, event, bytes, "UDP payload for the user's own programs.") \
  X(tcp_payload_bytes, event, bytes, "Of those, the payload of TCP.") \
  X(udp_payload_bytes, event, bytes, "Of those, the payload of UDP.") \
  X(ecn_capable_packets, event, packets, "Reached the island host with ECT or CE.") \
  X(ecn_marked_packets, event, packets, "Reached the island host with CE, the mark of congestion.")

#define BURETTE_METER_COUNTERS(X) \
  X(unmatched_packets, event, packets, "Data whose delay is unknown, as its start was not on record.")

#define BURETTE_ARRIVAL_COUNTERS(X) \
  X(link_source_bytes, event, bytes, "In an experiment, all but repair and control packets that crossed the link.") \
  X(link_repair_bytes, event, bytes, "In an experiment, the repair that crossed the link, with all its headers.") \
  X(link_repair_packets, event, packets, "In an experiment, the repair that crossed the link.")

#define BURETTE_PROXY_COUNTERS(X) \
  X(accepted_connections, event, connections, "Taken from a client.") \
  X(open_connections, gauge, connections, "Being relayed now.") \
  X(reset_connections, event, connections, "Ended by a reset or an error.") \
  X(refused_connections, event, connections, "Refused by the server.") \
  X(relayed_bytes, event, bytes, "Passed from one connection to the other.") \
  X(proxy_stalls, fault, times, "the proxy stalled {count} times") \
  X(descriptor_failures, fault, times, "the proxy ran out of open files; raise `ulimit -Hn`") \
  X(port_failures, fault, connections, "the proxy had no free port for {count} connections") \
  X(socket_failures, fault, connections, "the proxy failed to accept or open {count} connections") \
  X(cpu_ns, event, nanoseconds, "Processor time.")

#define BURETTE_GATEWAY_COUNTERS(X) \
  X(peer_sets_delivery, gauge, flag, "1 while an adaptive peer says how this end delivers, in place of its own settings.")

#define BURETTE_ENDPOINT_COUNTERS(X) \
  X(accepted_packets, event, packets, "Went into the tunnel.") \
  X(accepted_bytes, event, bytes, "Went into the tunnel.") \
  X(delivered_packets, event, packets, "Came out of the tunnel.") \
  X(delivered_bytes, event, bytes, "Came out of the tunnel.") \
  X(clamped_packets, event, packets, "SYNs whose MSS was lowered.") \
  X(marked_packets, event, packets, "Were given the CE mark that their datagram got on the link.") \
  X(dropped_congested, event, packets, "Not capable of ECN, but their datagram got a CE mark on the link.") \
  X(dropped_own, event, packets, "The tunnel's own datagrams, which a route had led back into it.") \
  X(dropped_too_big, event, packets, "Longer than the MTU, toward a peer of revision 1, which cannot join pieces.") \
  X(dropped_no_peer, event, packets, "Came while there was no peer to send them to.")

#define BURETTE_PIECE_COUNTERS(X) \
  X(split_packets, event, packets, "Sent in pieces, as the path was too narrow for them.")

#define BURETTE_TUN_COUNTERS(X) \
  X(dropped_offload, event, packets, "Could not be cut into segments.") \
  X(dropped_refused, event, packets, "Came out of the tunnel, but the kernel would not take them.")

#define BURETTE_UDP_COUNTERS(X) \
  X(sent_packets, event, packets, "Sent on the link.") \
  X(sent_bytes, event, bytes, "Sent on the link, as UDP payload.") \
  X(received_packets, event, packets, "Received from the link.") \
  X(received_bytes, event, bytes, "Received from the link, as UDP payload.") \
  X(dropped_send_buffer, event, packets, "Met a full send buffer in the kernel.") \
  X(dropped_too_big, event, packets, "Longer than the path's MTU, which had just fallen.") \
  X(dropped_unreachable, event, packets, "Had no route, or met a local firewall.") \
  X(dropped_receive_buffer, event, packets, "Met a full receive buffer in the kernel. One drop may be a whole batch.")

#define BURETTE_CHANNEL_COUNTERS(X) \
  X(keyed, gauge, flag, "1 while there are keys to send with.") \
  X(silence_ns, gauge, nanoseconds, "Since the peer was last heard.") \
  X(peer_is_deaf, gauge, flag, "1 while the peer says that it has heard nothing for 2.5 s.") \
  X(peer_revision, gauge, number, "Of the peer's wire format: 1 for the first release, and 0 until it has answered.") \
  X(uses_aes, gauge, flag, "1 while it seals with AES-GCM, which both processors have, and not with ChaCha20-Poly1305.") \
  X(holds_old_key, gauge, flag, "1 while this end has a new key that the peer has yet to get.") \
  X(probes, event, packets, "Sent to find the path's MTU.") \
  X(handshakes, event, times, "New keys were agreed.") \
  X(peer_restarts, event, times, "The peer turned out to be a new process.") \
  X(peer_moves, event, times, "The peer's address or port changed.") \
  X(sealed_packets, event, packets, "Encrypted, keepalives and reports included.") \
  X(opened_packets, event, packets, "Authentic and new.") \
  X(dropped_malformed, event, packets, "Not the tunnel's.") \
  X(dropped_forged, event, packets, "Failed authentication. After a restart, so do those under the old keys.") \
  X(dropped_replayed, event, packets, "Had come before.") \
  X(dropped_wrong_key, event, packets, "Began a handshake under another key. The log names the sender.") \
  X(dropped_unexpected, event, packets, "Answered no open handshake. A long link brings a few each time.") \
  X(dropped_no_key, event, packets, "Not sent, for want of keys.") \
  X(dropped_old_repair, event, packets, "Not sent: repair that could repeat what the peer delivered before it restarted.") \
  X(dropped_nonce, event, packets, "Not sent, since their header might have been used under these keys.")
// clang-format on

// NOLINTBEGIN(bugprone-macro-parentheses)
#define BURETTE_COUNTERS(Type, LIST) \
  struct Type {                      \
    LIST(BURETTE_COUNTER_FIELD)      \
  };                                 \
  inline Counters named(const Type& counters) { return {LIST(BURETTE_COUNTER_ENTRY)}; }
// NOLINTEND(bugprone-macro-parentheses)

namespace burette {

using Counters = std::vector<std::pair<std::string_view, std::uint64_t>>;

inline Counters joined(Counters first, const Counters& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline Counters named(const codec::GovernorCounters& counters) {
  return {BURETTE_GOVERNOR_COUNTERS(BURETTE_COUNTER_ENTRY)};
}

BURETTE_COUNTERS(ReceiverCounters, BURETTE_RECEIVER_COUNTERS)
BURETTE_COUNTERS(TransmitterCounters, BURETTE_TRANSMITTER_COUNTERS)
BURETTE_COUNTERS(CaptureCounters, BURETTE_CAPTURE_COUNTERS)
BURETTE_COUNTERS(CensusCounters, BURETTE_CENSUS_COUNTERS)
BURETTE_COUNTERS(MeterCounters, BURETTE_METER_COUNTERS)
BURETTE_COUNTERS(ArrivalCounters, BURETTE_ARRIVAL_COUNTERS)
BURETTE_COUNTERS(ProxyCounters, BURETTE_PROXY_COUNTERS)
BURETTE_COUNTERS(GatewayCounters, BURETTE_GATEWAY_COUNTERS)
BURETTE_COUNTERS(EndpointCounters, BURETTE_ENDPOINT_COUNTERS)
BURETTE_COUNTERS(PieceCounters, BURETTE_PIECE_COUNTERS)
BURETTE_COUNTERS(TunCounters, BURETTE_TUN_COUNTERS)
BURETTE_COUNTERS(UdpCounters, BURETTE_UDP_COUNTERS)
BURETTE_COUNTERS(ChannelCounters, BURETTE_CHANNEL_COUNTERS)

}  // namespace burette
