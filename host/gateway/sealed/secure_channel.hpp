// Keeps keys agreed with the peer, and seals and opens packets, by docs/reference/wire-format.md.
// It runs in virtual time, does no I/O, and allocates only for a handshake.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "gateway/sealed/address.hpp"
#include "gateway/sealed/heartbeat.hpp"
#include "gateway/sealed/noise.hpp"
#include "gateway/sealed/path_prober.hpp"
#include "gateway/sealed/replay_window.hpp"
#include "lib/stages/stage.hpp"
#include "native/codec.hpp"

namespace burette::tunnel {

inline constexpr std::size_t kMaxPayloadBytes = codec::kRepairPrefixBytes + codec::kMaxPacketBytes;

struct ChannelSettings {
  Key key;
  std::optional<Address> peer;
  Nanos rekey_ns = 0;
  std::uint64_t epoch_ns = 0;                  // the wall clock at time 0
  std::uint32_t replay_generations = 1 << 15;  // as many as the decoder remembers
  std::size_t longest_datagram_bytes = 1472;
};

// Whether it is a control packet that is neither sealed nor a piece of what is.
bool is_handshake(Bytes datagram);

class SecureChannel {
 public:
  class Owner {
   public:
    virtual ~Owner() = default;
    virtual void send_handshake(Bytes datagram, const Address& to) = 0;
    // To be sealed like any other packet. It has the codec's headroom.
    virtual void send_keepalive(std::span<std::uint8_t> packet, Nanos now_ns) = 0;
    // Nothing from the peer's earlier life will be opened from now on.
    virtual void peer_restarted(Nanos now_ns) = 0;
  };

  SecureChannel(const ChannelSettings& settings, Owner& owner);

  [[nodiscard]] bool ready() const { return send_key_.has_value(); }
  [[nodiscard]] const std::optional<Address>& peer() const { return peer_; }
  [[nodiscard]] const std::optional<Address>& last_rejected() const { return last_rejected_; }
  // Whether it is of revision 2 or later, and so knows notes, pieces, ECN and windows.
  [[nodiscard]] bool peer_is_current() const { return peer_is_current_; }
  [[nodiscard]] Heartbeat& heartbeat() { return heartbeat_; }
  [[nodiscard]] const Heartbeat& heartbeat() const { return heartbeat_; }
  [[nodiscard]] PathProber& path() { return path_; }
  [[nodiscard]] const PathProber& path() const { return path_; }

  // The key in use stays good until a handshake under the new one has succeeded.
  void set_key(const Key& key, Nanos now_ns);
  // Where to call. It takes over from the present address only once that has fallen silent.
  void set_peer(const Address& peer, Nanos now_ns);

  // A packet starts with the coding header. `datagram` takes kTagBytes more. False if dropped.
  bool seal(Bytes packet, std::uint8_t* datagram);

  // The number for the header of a sealed control packet.
  std::uint32_t next_control() { return controls_++; }

  // Takes any bytes. The result is a report, or for the decoder, or empty; it lasts until the next
  // call, and can be lent to a coder.
  std::span<std::uint8_t> open(Bytes datagram, const Address& from, Nanos now_ns,
                               bool came_whole = true);

  void advance(Nanos now_ns);
  [[nodiscard]] Nanos next_event_ns() const { return heartbeat_.next_ns(); }
  [[nodiscard]] Counters counters(Nanos now_ns) const;

 private:
  static constexpr std::size_t kHelloBytes = 16;
  using Message =
      std::array<std::uint8_t, codec::kHeaderBytes + kHandshakeOverheadBytes + kHelloBytes>;

  // The payload of both handshake messages.
  struct Hello {
    std::uint64_t instance;
    std::uint64_t wall_ns;
  };

  struct Initiation {
    Handshake handshake;
    Message message;
  };

  // A shared key. Its number names it in what was agreed under it.
  struct Secret {
    Key key;
    unsigned number;
    Handshake blank;
    std::optional<Initiation> initiation{};
  };

  struct Agreement {
    Message initiation;
    Cipher send;
    Cipher receive;
    Hello hello;
    unsigned secret;
  };

  // A handshake that we answered. It might be a replay, so it counts only once its keys are used.
  struct Offer : Agreement {
    Message response;
    Nanos made_ns;
  };

  struct Session {
    ReplayWindow window;
    std::optional<Cipher> key{};
    Message initiation{};
    unsigned secret = 0;
    Nanos active_ns = 0;
    bool heard = false;
  };

  struct Sources {
    std::optional<codec::Tag> newest, last_before_restart;
  };

  [[nodiscard]] bool covers_old(const codec::Header& header) const;
  void answer(const Message& initiation, const Address& from, Nanos now_ns);
  bool answer_under(const Secret& secret, const Message& initiation, const Address& from,
                    Nanos now_ns);
  bool complete_under(Secret& secret, const Message& response, const Address& from, Nanos now_ns);
  [[nodiscard]] Agreement agree(const Message& initiation, const TransportKeys& keys,
                                const Hello& theirs, const Secret& secret) const;
  std::uint8_t* opened() { return &opened_[codec::kLentHeadroomBytes]; }
  Session* authenticate(Bytes datagram, Nanos now_ns);
  Session& establish(const Agreement& agreement, Nanos now_ns);
  void take_note(Bytes payload, Nanos now_ns);
  void follow(const Address& from);
  void expire(Nanos now_ns);
  [[nodiscard]] bool is_lost(Nanos now_ns) const;
  [[nodiscard]] bool is_retired(unsigned secret) const;
  void initiate(Secret& secret, bool is_needed, Nanos now_ns);
  void beat(Nanos now_ns);
  void send_keepalive(const Note& note, std::size_t padded_bytes, Nanos now_ns);
  Secret make_secret(const Key& key);
  [[nodiscard]] std::array<std::uint8_t, kHelloBytes> hello(Nanos now_ns) const;

  ChannelSettings settings_;
  Owner& owner_;
  unsigned secrets_ = 0;
  Secret secret_;
  std::optional<Secret> old_secret_;  // until the peer has the new one
  Nanos rotated_ns_ = 0;
  bool peer_has_new_key_ = false;

  std::uint64_t instance_ = 0;
  std::optional<std::uint64_t> peer_instance_;
  std::optional<Address> peer_;
  std::optional<Address> last_rejected_;
  bool peer_is_current_ = false;
  bool is_caller_ = false;  // and so free to send from whichever address the kernel picks

  std::array<std::optional<Offer>, 4> offers_;
  // Handshakes may cross, so the peer need not send with the keys that we send with.
  std::vector<Session> sessions_;
  Session* speaking_ = nullptr;  // the last that the peer began to use

  std::optional<Cipher> send_key_;
  unsigned send_secret_ = 0;
  ReplayWindow sent_;
  std::array<Sources, 2> sources_;  // of the block code, and of the code with memory
  std::uint32_t controls_ = 0;

  Nanos keyed_ns_ = 0;
  Heartbeat heartbeat_;
  PathProber path_;

  ChannelCounters count_{};

  std::array<std::uint8_t, codec::kLentHeadroomBytes + kMaxPayloadBytes + codec::kLentTailroomBytes>
      opened_{};
  std::array<std::uint8_t, codec::kHeadroomBytes + kMaxPayloadBytes> keepalive_{};
};

}  // namespace burette::tunnel
