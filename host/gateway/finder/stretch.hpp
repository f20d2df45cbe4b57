// What is known of the traffic between two reports that the peer has echoed.
#pragma once

namespace burette::finder {

inline constexpr double kPacketBits = 8 * 1500;

struct Stretch {
  double end_s;       // when the later report left
  double sending_s;   // between the two, as they left
  double arriving_s;  // and as they arrived, by the peer's clock
  double round_trip_s;
  double sent_bits;
  double arrived_bits;
  double sent_packets;
  double lost_packets;  // negative where reordering has moved packets in from a neighbour

  // The part at its end that was sent faster, if any.
  double pulse_s;
  double pulse_bits;
  bool pulse_met_ceiling;

  // The loss gauge fills in these.
  bool lost_more;       // than the link's random loss explains
  double excess_bits;   // lost beyond the usual, by chance or not
  double carried_bits;  // that took time on the link: all but an overflow

  [[nodiscard]] double rise_s() const { return arriving_s - sending_s; }
  [[nodiscard]] double carried_bps() const { return carried_bits / arriving_s; }
};

}  // namespace burette::finder
