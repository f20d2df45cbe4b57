#include "gateway/sealed/secure_channel.hpp"

#include <algorithm>
#include <string_view>

#include "gateway/sealed/random.hpp"
#include "lib/packets/headers.hpp"

namespace burette::tunnel {
namespace {

using codec::kControlKind;
using codec::kHeaderBytes;
using Opened = std::span<std::uint8_t>;

constexpr std::string_view kPrologue = "burette tunnel 1";

constexpr std::uint64_t kInitiationHeader = codec::pack({kControlKind, codec::kInitiation, 0, 0});
constexpr std::uint64_t kResponseHeader = codec::pack({kControlKind, codec::kResponse, 0, 0});

// The top half of an instance is a mark and a revision. The first revision drew all of it.
constexpr std::uint64_t kRevisionMark = 0x425552;
constexpr std::uint64_t kRevision = 3;
constexpr std::uint64_t kOffersAes = 1U << 31;  // from revision 3 on

constexpr Nanos kRetiredLifeNs = 5'000'000'000;
constexpr Nanos kOfferLifeNs = 30'000'000'000;
constexpr Nanos kSessionLifeNs = 60'000'000'000;
constexpr std::int64_t kRekeyGenerations = 1 << 22;
// More than any repair trails by, and far short of the wrap.
constexpr std::int32_t kForgottenGenerations = 1 << 16;
constexpr std::size_t kSessions = 4;

std::uint64_t revision_of(std::uint64_t instance) {
  return instance >> 40 == kRevisionMark ? instance >> 32 & 0xFF : 1;
}

bool offers_aes(std::uint64_t instance) {
  return revision_of(instance) >= 3 && (instance & kOffersAes) != 0;
}

std::uint64_t load64(const std::uint8_t* at) {
  return std::uint64_t{host::load32(at)} << 32 | host::load32(at + 4);
}

void store64(std::uint8_t* at, std::uint64_t value) {
  host::store32(at, static_cast<std::uint32_t>(value >> 32));
  host::store32(at + 4, static_cast<std::uint32_t>(value));
}

}  // namespace

bool is_handshake(Bytes datagram) {
  return datagram.size() >= kHeaderBytes && datagram[0] == kControlKind &&
         datagram[1] != codec::kKeepalive && datagram[1] != codec::kReport &&
         datagram[1] != codec::kPiece;
}

SecureChannel::SecureChannel(const ChannelSettings& settings, Owner& owner)
    : settings_(settings),
      owner_(owner),
      secret_(make_secret(settings.key)),
      peer_(settings.peer),
      sessions_(kSessions, {ReplayWindow(settings.replay_generations)}),
      sent_(settings.replay_generations),
      path_(settings.longest_datagram_bytes) {
  settings_.key = {};
  draw_secret(&instance_, sizeof instance_);
  instance_ =
      kRevisionMark << 40 | kRevision << 32 | (has_aes() ? kOffersAes : 0) | instance_ % kOffersAes;
}

SecureChannel::Secret SecureChannel::make_secret(const Key& key) {
  const Bytes prologue(reinterpret_cast<const std::uint8_t*>(kPrologue.data()), kPrologue.size());
  return {key, ++secrets_, Handshake(key, prologue)};
}

void SecureChannel::set_key(const Key& key, Nanos now_ns) {
  if (key == secret_.key) return;
  if (old_secret_ && key == old_secret_->key) {
    secret_ = *old_secret_;
    old_secret_.reset();
  } else {
    if (!old_secret_) old_secret_ = secret_;
    secret_ = make_secret(key);
  }
  heartbeat_.wake(now_ns);
}

void SecureChannel::set_peer(const Address& peer, Nanos now_ns) {
  settings_.peer = peer;
  if (!ready()) peer_ = peer;
  heartbeat_.wake(now_ns);
}

// Such repair could recover, and so repeat, a packet that the peer delivered before it restarted.
bool SecureChannel::covers_old(const codec::Header& header) const {
  const bool has_window = codec::has_window(header.kind);
  const std::optional<codec::Tag>& last = sources_[has_window].last_before_restart;
  return codec::is_repair(header.kind) && last &&
         generations_ahead(*last, header.tag) < (has_window ? header.index_or_size : 1);
}

bool SecureChannel::seal(Bytes packet, std::uint8_t* datagram) {
  if (!send_key_) return ++count_.dropped_no_key, false;
  const std::uint64_t nonce = load64(packet.data());
  const codec::Header header = codec::unpack(nonce);
  if (covers_old(header)) return ++count_.dropped_old_repair, false;
  if (sent_.admit(header) == ReplayWindow::Verdict::kRefused) return ++count_.dropped_nonce, false;
  if (header.kind == codec::kSourceKind || header.kind == codec::kWindowSourceKind) {
    auto& [newest, last_before_restart] = sources_[codec::has_window(header.kind)];
    if (!newest || generations_ahead(*newest, header.tag) > 0) newest = header.tag;
    if (last_before_restart &&
        generations_ahead(*last_before_restart, header.tag) > kForgottenGenerations) {
      last_before_restart.reset();
    }
  }
  store64(datagram, nonce);
  send_key_->encrypt(nonce, packet.first(kHeaderBytes), packet.subspan(kHeaderBytes),
                     datagram + kHeaderBytes);
  ++count_.sealed_packets;
  return true;
}

Opened SecureChannel::open(Bytes datagram, const Address& from, Nanos now_ns, bool came_whole) {
  if (datagram.size() < kHeaderBytes + kTagBytes ||
      datagram.size() > kMaxPayloadBytes + kTagBytes || datagram[0] < codec::kSourceKind ||
      datagram[0] >= codec::kSourceKind + kPacketTypes) {
    return ++count_.dropped_malformed, Opened{};
  }
  const std::uint64_t word = load64(datagram.data());
  const codec::Header header = codec::unpack(word);
  const bool is_keepalive =
      header.kind == kControlKind && header.index_or_size == codec::kKeepalive;
  if (is_handshake(datagram)) {
    Message message;
    if (datagram.size() != message.size() ||
        (word != kInitiationHeader && word != kResponseHeader)) {
      return ++count_.dropped_malformed, Opened{};
    }
    std::ranges::copy(datagram, message.begin());
    if (word == kInitiationHeader) return answer(message, from, now_ns), Opened{};
    // On a long link, each repeat of an initiation brings an answer after the first.
    const bool is_awaited = complete_under(secret_, message, from, now_ns) ||
                            (old_secret_ && complete_under(*old_secret_, message, from, now_ns));
    count_.dropped_unexpected += !is_awaited;
    return {};
  }

  Session* session = authenticate(datagram, now_ns);
  if (session == nullptr) return ++count_.dropped_forged, Opened{};
  const ReplayWindow::Verdict verdict = session->window.admit(header);
  if (verdict == ReplayWindow::Verdict::kRefused) return ++count_.dropped_replayed, Opened{};

  ++count_.opened_packets;
  session->active_ns = now_ns;
  heartbeat_.hear(now_ns);
  if (header.kind != kControlKind) heartbeat_.hear_traffic(now_ns);
  if (came_whole) path_.count_opened(datagram.size());
  if (!std::exchange(session->heard, true)) speaking_ = session;
  // Someone may have kept a packet that we never got, such as repair that a titrator dropped.
  const bool is_fresh = session == speaking_ && verdict == ReplayWindow::Verdict::kNewest;
  if (is_fresh && !codec::is_repair(header.kind)) follow(from);
  store64(opened(), word);
  const Opened packet(opened(), datagram.size() - kTagBytes);
  if (!is_keepalive) return packet;
  if (is_fresh && peer_is_current_) take_note(packet.subspan(kHeaderBytes), now_ns);
  return {};
}

void SecureChannel::take_note(Bytes payload, Nanos now_ns) {
  const Note note = Note::read(payload);
  heartbeat_.hear(note, now_ns);
  path_.hear(note);
  peer_has_new_key_ = note.has_new_key;
}

SecureChannel::Session* SecureChannel::authenticate(Bytes datagram, Nanos now_ns) {
  const auto opens = [&](const Cipher& key) {
    return key.decrypt(load64(datagram.data()), datagram.first(kHeaderBytes),
                       datagram.subspan(kHeaderBytes), opened() + kHeaderBytes);
  };
  if (speaking_ != nullptr && speaking_->key && opens(*speaking_->key)) return speaking_;
  for (Session& session : sessions_) {
    if (&session != speaking_ && session.key && opens(*session.key)) return &session;
  }
  for (std::optional<Offer>& offer : offers_) {
    if (offer && opens(offer->receive)) {
      const Offer taken = *offer;
      offer.reset();
      if (is_lost(now_ns)) is_caller_ = false;
      return &establish(taken, now_ns);
    }
  }
  return nullptr;
}

void SecureChannel::answer(const Message& initiation, const Address& from, Nanos now_ns) {
  for (const std::optional<Offer>& offer : offers_) {
    if (offer && offer->initiation == initiation) {
      return owner_.send_handshake(offer->response, from);
    }
  }
  const auto began = [&](const Session& session) { return session.initiation == initiation; };
  if (std::ranges::any_of(sessions_, began)) return void(++count_.dropped_replayed);

  if (answer_under(secret_, initiation, from, now_ns)) return;
  if (old_secret_ && answer_under(*old_secret_, initiation, from, now_ns)) return;
  ++count_.dropped_wrong_key;
  last_rejected_ = from;
}

// False if it was made under another key.
bool SecureChannel::answer_under(const Secret& secret, const Message& initiation,
                                 const Address& from, Nanos now_ns) {
  Handshake handshake = secret.blank;
  std::array<std::uint8_t, kHelloBytes> payload{};
  if (!handshake.read_initiation(Bytes(initiation).subspan(kHeaderBytes), payload.data())) {
    return false;
  }
  const Hello theirs{load64(&payload[0]), load64(&payload[8])};
  // Both ends have the same key, so a mirror could otherwise pass for the peer.
  if (theirs.instance == instance_) return ++count_.dropped_replayed, true;

  Message response{};
  store64(response.data(), kResponseHeader);
  const auto keys = handshake.write_response(hello(now_ns), &response[kHeaderBytes]);
  if (!keys) return ++count_.dropped_malformed, true;
  // The earliest gives way. Replays then cannot push out the peer's present attempt, unless its
  // clock has gone back.
  *std::ranges::min_element(offers_, {}, [](const std::optional<Offer>& offer) {
    return offer ? std::optional(offer->hello.wall_ns) : std::nullopt;
  }) = Offer{agree(initiation, *keys, theirs, secret), response, now_ns};
  owner_.send_handshake(response, from);
  return true;
}

bool SecureChannel::complete_under(Secret& secret, const Message& response, const Address& from,
                                   Nanos now_ns) {
  if (!secret.initiation) return false;
  Initiation ours = *secret.initiation;
  std::array<std::uint8_t, kHelloBytes> payload{};
  const auto keys =
      ours.handshake.read_response(Bytes(response).subspan(kHeaderBytes), payload.data());
  if (!keys) return false;
  secret.initiation.reset();
  if (is_lost(now_ns)) is_caller_ = settings_.peer == from;
  establish(agree(ours.message, *keys, {load64(&payload[0]), load64(&payload[8])}, secret), now_ns);
  follow(from);
  return true;
}

// The handshake authenticates both instances, so nobody between can choose the cipher.
SecureChannel::Agreement SecureChannel::agree(const Message& initiation, const TransportKeys& keys,
                                              const Hello& theirs, const Secret& secret) const {
  const bool is_aes = offers_aes(instance_) && offers_aes(theirs.instance);
  return {initiation, Cipher(keys.send, is_aes), Cipher(keys.receive, is_aes), theirs,
          secret.number};
}

SecureChannel::Session& SecureChannel::establish(const Agreement& agreement, Nanos now_ns) {
  const std::uint64_t instance = agreement.hello.instance;
  if (peer_instance_ && peer_instance_ != instance) {
    ++count_.peer_restarts;
    for (Session& session : sessions_) session.key.reset();
    for (std::optional<Offer>& offer : offers_) {
      if (offer && offer->hello.instance != instance) offer.reset();
    }
    for (Sources& sources : sources_) sources.last_before_restart = sources.newest;
    owner_.peer_restarted(now_ns);
  }
  if (std::exchange(peer_instance_, instance) != instance) {
    peer_is_current_ = revision_of(instance) >= 2;
    peer_has_new_key_ = false;
    path_.meet(peer_is_current_);
    heartbeat_.wake(now_ns);  // to measure the round trip
  }
  if (old_secret_ && agreement.secret == secret_.number) {
    old_secret_.reset();
    rotated_ns_ = now_ns;
  }

  Session& session = *std::ranges::min_element(sessions_, {}, [](const Session& other) {
    return other.key ? std::optional(other.active_ns) : std::nullopt;
  });
  session.window.clear();
  session.key = agreement.receive;
  session.initiation = agreement.initiation;
  session.secret = send_secret_ = agreement.secret;
  session.heard = false;
  send_key_ = agreement.send;
  sent_.clear();
  session.active_ns = keyed_ns_ = now_ns;
  heartbeat_.start(peer_is_current_, now_ns);
  ++count_.handshakes;
  return session;
}

void SecureChannel::follow(const Address& from) {
  if (peer_ && *peer_ != from) {
    ++count_.peer_moves;
    path_.doubt();
  }
  peer_ = from;
  if (is_caller_) peer_->called = {};
}

void SecureChannel::advance(Nanos now_ns) {
  if (now_ns < heartbeat_.next_ns()) return;
  expire(now_ns);
  const bool is_stale = now_ns - keyed_ns_ > settings_.rekey_ns ||
                        sent_.span() > kRekeyGenerations || is_retired(send_secret_);
  // A peer that lacks the new key would take each try for a stranger's.
  if (old_secret_) initiate(*old_secret_, is_lost(now_ns) || is_stale, now_ns);
  initiate(secret_, is_lost(now_ns) || (old_secret_ ? peer_has_new_key_ : is_stale), now_ns);
  ready() ? beat(now_ns) : heartbeat_.call(now_ns);
}

void SecureChannel::beat(Nanos now_ns) {
  Note note;
  const std::size_t probe_bytes = peer_is_current_ ? path_.write(note, now_ns) : 0;
  if (!heartbeat_.beat(note, path_.awaits_answer(), now_ns)) return;
  note.has_new_key = old_secret_.has_value();
  if (probe_bytes != 0) {
    ++count_.probes;
    // Only the note behind it asks, as that one arrives whatever becomes of the probe.
    Note unasking = note;
    unasking.question = 0;
    send_keepalive(unasking, probe_bytes, now_ns);
  }
  send_keepalive(note, 0, now_ns);
}

void SecureChannel::send_keepalive(const Note& note, std::size_t padded_bytes, Nanos now_ns) {
  const auto packet = std::span(keepalive_).subspan(codec::kHeadroomBytes);
  store64(packet.data(),
          codec::pack({kControlKind, codec::kKeepalive, 0, codec::make_tag(0, next_control())}));
  const std::size_t note_bytes = peer_is_current_ ? note.write(&packet[kHeaderBytes]) : 0;
  const std::size_t bytes = std::max(kHeaderBytes + note_bytes + kTagBytes, padded_bytes);
  owner_.send_keepalive(packet.first(bytes - kTagBytes), now_ns);
}

// Whoever has stolen a key must lose the sessions that it gave them too.
void SecureChannel::expire(Nanos now_ns) {
  const auto is_void = [&](unsigned secret) {
    return is_retired(secret) && now_ns - rotated_ns_ > kRetiredLifeNs;
  };
  for (std::optional<Offer>& offer : offers_) {
    if (offer && (now_ns - offer->made_ns > kOfferLifeNs || is_void(offer->secret))) offer.reset();
  }
  for (Session& session : sessions_) {
    if (now_ns - session.active_ns > kSessionLifeNs || is_void(session.secret)) session.key.reset();
  }
  if (heartbeat_.silence_ns(now_ns) > kSessionLifeNs) {
    send_key_.reset();
    peer_ = settings_.peer;
  }
}

// If the peer cannot open what we send, it is the peer that hears silence, and begins.
bool SecureChannel::is_lost(Nanos now_ns) const {
  return !ready() || heartbeat_.is_overdue(now_ns);
}

bool SecureChannel::is_retired(unsigned secret) const {
  return secret != secret_.number && !(old_secret_ && secret == old_secret_->number);
}

// The same message is repeated, so that its answer is good however long the round trip is.
void SecureChannel::initiate(Secret& secret, bool is_needed, Nanos now_ns) {
  std::optional<Initiation>& initiation = secret.initiation;
  if (!is_needed || !peer_) return initiation.reset();
  if (!initiation) {
    initiation = Initiation{secret.blank, {}};
    store64(initiation->message.data(), kInitiationHeader);
    initiation->handshake.write_initiation(hello(now_ns), &initiation->message[kHeaderBytes]);
  }
  // The address at which it was called may be what has gone.
  const bool calls_afresh = settings_.peer && (settings_.peer != peer_ || is_lost(now_ns));
  if (!calls_afresh || settings_.peer != peer_) owner_.send_handshake(initiation->message, *peer_);
  if (calls_afresh) owner_.send_handshake(initiation->message, *settings_.peer);
}

std::array<std::uint8_t, SecureChannel::kHelloBytes> SecureChannel::hello(Nanos now_ns) const {
  std::array<std::uint8_t, kHelloBytes> payload{};
  store64(&payload[0], instance_);
  store64(&payload[8], settings_.epoch_ns + now_ns);
  return payload;
}

Counters SecureChannel::counters(Nanos now_ns) const {
  ChannelCounters counters = count_;
  counters.keyed = ready();
  counters.silence_ns = count_.handshakes == 0 ? 0 : heartbeat_.silence_ns(now_ns);
  counters.peer_is_deaf = heartbeat_.peer_is_deaf();
  counters.peer_revision = peer_instance_ ? revision_of(*peer_instance_) : 0;
  counters.uses_aes = send_key_ && send_key_->is_aes();
  counters.holds_old_key = old_secret_.has_value();
  return named(counters);
}

}  // namespace burette::tunnel
