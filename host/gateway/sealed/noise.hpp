// Noise_NNpsk0_25519_ChaChaPoly_SHA256, as in revision 34 of the Noise Protocol Framework.
//
//   -> psk, e
//   <- e, ee
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "gateway/sealed/cipher.hpp"

namespace burette::tunnel {

// A handshake message is an ephemeral key, the payload, and a tag.
inline constexpr std::size_t kHandshakeOverheadBytes = kKeyBytes + kTagBytes;

using PublicKey = std::array<std::uint8_t, kKeyBytes>;

struct TransportKeys {
  Key send;
  Key receive;
};

// One side of one handshake. A read that fails leaves it useless, so read with a copy.
class Handshake {
 public:
  Handshake(const Key& shared_key, Bytes prologue);

  void write_initiation(Bytes payload, std::uint8_t* message);
  bool read_initiation(Bytes message, std::uint8_t* payload);
  std::optional<TransportKeys> write_response(Bytes payload, std::uint8_t* message);
  std::optional<TransportKeys> read_response(Bytes message, std::uint8_t* payload);

 private:
  void mix_hash(Bytes data);
  void mix_key(Bytes material);
  void write_ephemeral(std::uint8_t* message);
  void read_ephemeral(Bytes message);
  bool mix_ephemerals();
  void write_payload(Bytes payload, std::uint8_t* message);
  bool read_payload(Bytes message, std::uint8_t* payload);

  Key chaining_key_;
  Key hash_;
  Key cipher_key_;  // each is used once, so its nonce is 0
  Key ephemeral_secret_;
  PublicKey remote_ephemeral_{};
};

}  // namespace burette::tunnel
