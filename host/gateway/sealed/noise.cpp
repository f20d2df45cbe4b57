#include "gateway/sealed/noise.hpp"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/kdf.h>

#include <algorithm>
#include <string_view>

#include "gateway/sealed/random.hpp"

namespace burette::tunnel {
namespace {

constexpr std::string_view kProtocolName = "Noise_NNpsk0_25519_ChaChaPoly_SHA256";

template <auto kFree, class Object>
auto owned(Object* object) {
  require_success(object != nullptr);
  return std::unique_ptr<Object, decltype(kFree)>(object, kFree);
}

Key sha256(Bytes first, Bytes second = {}) {
  const auto state = owned<EVP_MD_CTX_free>(EVP_MD_CTX_new());
  Key digest;
  require_success(EVP_DigestInit_ex(state.get(), EVP_sha256(), nullptr) == 1 &&
                  EVP_DigestUpdate(state.get(), first.data(), first.size()) == 1 &&
                  EVP_DigestUpdate(state.get(), second.data(), second.size()) == 1 &&
                  EVP_DigestFinal_ex(state.get(), digest.data(), nullptr) == 1);
  return digest;
}

auto x25519_pair(const Key& secret) {
  return owned<EVP_PKEY_free>(
      EVP_PKEY_new_raw_private_key(EVP_PKEY_X25519, nullptr, secret.data(), secret.size()));
}

// Noise's HKDF is RFC 5869's, with the chaining key for its salt and no info.
template <std::size_t kOutputs>
std::array<Key, kOutputs> hkdf(const Key& chaining_key, Bytes material) {
  static_assert(sizeof(std::array<Key, kOutputs>) == kOutputs * kKeyBytes);
  const Key nothing;  // an empty input still needs an address
  const auto bytes = [](const char* name, const std::uint8_t* data, std::size_t size) {
    return OSSL_PARAM_construct_octet_string(name, const_cast<std::uint8_t*>(data), size);
  };
  const std::array inputs{
      OSSL_PARAM_construct_utf8_string(OSSL_KDF_PARAM_DIGEST, const_cast<char*>("SHA256"), 0),
      bytes(OSSL_KDF_PARAM_SALT, chaining_key.data(), chaining_key.size()),
      bytes(OSSL_KDF_PARAM_KEY, material.empty() ? nothing.data() : material.data(),
            material.size()),
      OSSL_PARAM_construct_end()};
  static EVP_KDF* const kind = EVP_KDF_fetch(nullptr, "HKDF", nullptr);
  const auto state = owned<EVP_KDF_CTX_free>(EVP_KDF_CTX_new(kind));
  std::array<Key, kOutputs> outputs;
  require_success(EVP_KDF_derive(state.get(), reinterpret_cast<std::uint8_t*>(outputs.data()),
                                 sizeof outputs, inputs.data()) == 1);
  return outputs;
}

}  // namespace

// Both sides begin with the prologue and the psk token.
Handshake::Handshake(const Key& shared_key, Bytes prologue) {
  static_assert(kProtocolName.size() > kKeyBytes, "a shorter name is padded, not hashed");
  hash_ =
      sha256({reinterpret_cast<const std::uint8_t*>(kProtocolName.data()), kProtocolName.size()});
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

void Handshake::mix_hash(Bytes data) { hash_ = sha256(hash_, data); }

void Handshake::mix_key(Bytes material) {
  const auto outputs = hkdf<2>(chaining_key_, material);
  chaining_key_ = outputs[0];
  cipher_key_ = outputs[1];
}

// With a psk, the e token mixes the key as well as the hash.
void Handshake::write_ephemeral(std::uint8_t* message) {
  draw_secret(ephemeral_secret_.data(), ephemeral_secret_.size());
  std::size_t bytes = kKeyBytes;
  require_success(
      EVP_PKEY_get_raw_public_key(x25519_pair(ephemeral_secret_).get(), message, &bytes) == 1);
  mix_hash({message, kKeyBytes});
  mix_key({message, kKeyBytes});
}

void Handshake::read_ephemeral(Bytes message) {
  std::copy_n(message.begin(), kKeyBytes, remote_ephemeral_.begin());
  mix_hash(remote_ephemeral_);
  mix_key(remote_ephemeral_);
}

bool Handshake::mix_ephemerals() {
  const auto ours = x25519_pair(ephemeral_secret_);
  const auto theirs = owned<EVP_PKEY_free>(EVP_PKEY_new_raw_public_key(
      EVP_PKEY_X25519, nullptr, remote_ephemeral_.data(), remote_ephemeral_.size()));
  const auto state = owned<EVP_PKEY_CTX_free>(EVP_PKEY_CTX_new(ours.get(), nullptr));
  Key shared;
  std::size_t bytes = shared.size();
  // It refuses a point of small order, whose product would be all zeros.
  if (EVP_PKEY_derive_init(state.get()) != 1 ||
      EVP_PKEY_derive_set_peer(state.get(), theirs.get()) != 1 ||
      EVP_PKEY_derive(state.get(), shared.data(), &bytes) != 1) {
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
