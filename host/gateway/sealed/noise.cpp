#include "gateway/sealed/noise.hpp"

#include <sodium.h>

#include <algorithm>
#include <string_view>

namespace burette::tunnel {
namespace {

constexpr std::string_view kProtocolName = "Noise_NNpsk0_25519_ChaChaPoly_SHA256";

Key hmac(const Key& key, Bytes first, Bytes second = {}) {
  crypto_auth_hmacsha256_state state;
  crypto_auth_hmacsha256_init(&state, key.data(), key.size());
  crypto_auth_hmacsha256_update(&state, first.data(), first.size());
  crypto_auth_hmacsha256_update(&state, second.data(), second.size());
  Key digest;
  crypto_auth_hmacsha256_final(&state, digest.data());
  sodium_memzero(&state, sizeof state);
  return digest;
}

template <std::size_t kOutputs>
std::array<Key, kOutputs> hkdf(const Key& chaining_key, Bytes material) {
  const Key key = hmac(chaining_key, material);
  std::array<Key, kOutputs> outputs;
  Bytes previous;
  std::uint8_t number = 0;
  for (Key& output : outputs) {
    output = hmac(key, previous, {&++number, 1});
    previous = output;
  }
  return outputs;
}

}  // namespace

// Both sides begin with the prologue and the psk token.
Handshake::Handshake(const Key& shared_key, Bytes prologue) {
  static_assert(kProtocolName.size() > kKeyBytes, "a shorter name is padded, not hashed");
  crypto_hash_sha256(hash_.data(), reinterpret_cast<const std::uint8_t*>(kProtocolName.data()),
                     kProtocolName.size());
  chaining_key_ = hash_;
  mix_hash(prologue);
  const auto outputs = hkdf<3>(chaining_key_, shared_key);
  chaining_key_ = outputs[0];
  mix_hash(outputs[1]);
  cipher_key_ = outputs[2];
}

void Handshake::write_initiation(Bytes payload, std::uint8_t* message) {
  write_ephemeral(message);
  write_payload(payload, message);
}

bool Handshake::read_initiation(Bytes message, std::uint8_t* payload) {
  read_ephemeral(message);
  return read_payload(message, payload);
}

std::optional<TransportKeys> Handshake::write_response(Bytes payload, std::uint8_t* message) {
  write_ephemeral(message);
  if (!mix_ephemerals()) return {};
  write_payload(payload, message);
  const auto keys = hkdf<2>(chaining_key_, {});
  return TransportKeys{.send = keys[1], .receive = keys[0]};
}

std::optional<TransportKeys> Handshake::read_response(Bytes message, std::uint8_t* payload) {
  read_ephemeral(message);
  if (!mix_ephemerals() || !read_payload(message, payload)) return {};
  const auto keys = hkdf<2>(chaining_key_, {});
  return TransportKeys{.send = keys[0], .receive = keys[1]};
}

void Handshake::mix_hash(Bytes data) {
  crypto_hash_sha256_state state;
  crypto_hash_sha256_init(&state);
  crypto_hash_sha256_update(&state, hash_.data(), hash_.size());
  crypto_hash_sha256_update(&state, data.data(), data.size());
  crypto_hash_sha256_final(&state, hash_.data());
}

void Handshake::mix_key(Bytes material) {
  const auto outputs = hkdf<2>(chaining_key_, material);
  chaining_key_ = outputs[0];
  cipher_key_ = outputs[1];
}

// With a psk, the e token mixes the key as well as the hash.
void Handshake::write_ephemeral(std::uint8_t* message) {
  randombytes_buf(ephemeral_secret_.data(), ephemeral_secret_.size());
  crypto_scalarmult_curve25519_base(message, ephemeral_secret_.data());
  mix_hash({message, kKeyBytes});
  mix_key({message, kKeyBytes});
}

void Handshake::read_ephemeral(Bytes message) {
  std::copy_n(message.begin(), kKeyBytes, remote_ephemeral_.begin());
  mix_hash(remote_ephemeral_);
  mix_key(remote_ephemeral_);
}

bool Handshake::mix_ephemerals() {
  Key shared;
  if (crypto_scalarmult_curve25519(shared.data(), ephemeral_secret_.data(),
                                   remote_ephemeral_.data()) != 0) {
    return false;
  }
  mix_key(shared);
  return true;
}

void Handshake::write_payload(Bytes payload, std::uint8_t* message) {
  Cipher(cipher_key_).encrypt(0, hash_, payload, message + kKeyBytes);
  mix_hash({message + kKeyBytes, payload.size() + kTagBytes});
}

bool Handshake::read_payload(Bytes message, std::uint8_t* payload) {
  const Bytes sealed = message.subspan(kKeyBytes);
  if (!Cipher(cipher_key_).decrypt(0, hash_, sealed, payload)) return false;
  mix_hash(sealed);
  return true;
}

}  // namespace burette::tunnel
