#include "gateway/sealed/cipher.hpp"

#include <endian.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <sys/auxv.h>

#include <cstring>
#include <stdexcept>

namespace burette::tunnel {
namespace {

std::array<OSSL_PARAM, 2> tag_at(const std::uint8_t* tag) {
  return {{OSSL_PARAM_octet_string(OSSL_CIPHER_PARAM_AEAD_TAG, const_cast<std::uint8_t*>(tag),
                                   kTagBytes),
           OSSL_PARAM_END}};
}

}  // namespace

// The protocol fixes every algorithm, so the machine's openssl.cnf has nothing to choose.
void start_cryptography() {
  require_success(OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr) == 1);
}

void require_success(bool succeeded) {
  if (!succeeded) throw std::runtime_error("OpenSSL lacks memory, or an algorithm of the tunnel's");
}

bool has_aes() {
#if defined(__x86_64__)
  return __builtin_cpu_supports("aes") && __builtin_cpu_supports("pclmul");
#elif defined(__aarch64__)
  return (~getauxval(AT_HWCAP) & (HWCAP_AES | HWCAP_PMULL)) == 0;
#else
  return false;
#endif
}

Cipher::Cipher(const Key& key, bool is_aes)
    : context_(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free), is_aes_(is_aes) {
  const EVP_CIPHER* kind = is_aes ? EVP_aes_256_gcm() : EVP_chacha20_poly1305();
  require_success(context_ &&
                  EVP_EncryptInit_ex2(context_.get(), kind, key.data(), nullptr, nullptr) == 1);
}

bool Cipher::run(bool seals, std::uint64_t nonce, const OSSL_PARAM* tag, Bytes associated,
                 Bytes text, std::uint8_t* out) const {
  std::array<std::uint8_t, 12> padded{};
  nonce = is_aes_ ? htobe64(nonce) : htole64(nonce);
  std::memcpy(&padded[4], &nonce, sizeof nonce);
  EVP_CIPHER_CTX* context = context_.get();
  int made = 0;
  const auto take = [&](Bytes bytes, std::uint8_t* to) {
    return EVP_CipherUpdate(context, to, &made, bytes.data(), static_cast<int>(bytes.size())) == 1;
  };
  require_success(EVP_CipherInit_ex2(context, nullptr, nullptr, padded.data(), seals, tag) == 1 &&
                  take(associated, nullptr) && take(text, out));
  return EVP_CipherFinal_ex(context, out + made, &made) == 1;
}

void Cipher::encrypt(std::uint64_t nonce, Bytes associated, Bytes plain, std::uint8_t* out) const {
  require_success(run(true, nonce, nullptr, associated, plain, out) &&
                  EVP_CIPHER_CTX_get_params(context_.get(), tag_at(out + plain.size()).data()) ==
                      1);
}

bool Cipher::decrypt(std::uint64_t nonce, Bytes associated, Bytes sealed, std::uint8_t* out) const {
  return sealed.size() >= kTagBytes &&
         run(false, nonce, tag_at(sealed.last(kTagBytes).data()).data(), associated,
             sealed.first(sealed.size() - kTagBytes), out);
}

}  // namespace burette::tunnel
