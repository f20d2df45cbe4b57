"""The handshake and the sealing, against the noiseprotocol package and the wire format."""

import struct
from pathlib import Path
from types import SimpleNamespace

import pytest
from noise.backends.default.ciphers import AESGCMCipher
from noise.connection import NoiseConnection
from virtual_tunnel import INITIATION, ISLAND, KEY, RESPONSE, SOURCE, packet

HAS_AES = {"aes", "pclmulqdq", "avx"} <= set(Path("/proc/cpuinfo").read_text().split())


def independent_peer(role):
    noise = NoiseConnection.from_name(b"Noise_NNpsk0_25519_ChaChaPoly_SHA256")
    noise.set_psks(KEY)
    noise.set_prologue(b"burette tunnel 1")
    getattr(noise, f"set_as_{role}")()
    noise.start_handshake()
    return noise


@pytest.mark.parametrize("role", ["initiator", "responder"])
@pytest.mark.parametrize(
    ("instance", "offers_aes"),
    [
        ("00000003 80000007", False),
        ("42555202 80000007", False),
        ("42555203 00000007", False),
        ("42555203 80000007", True),
    ],
)
def test_an_independent_implementation_agrees_on_keys_and_cipher_in_either_role(
    link, role, instance, offers_aes
):
    end, noise = link.world, independent_peer(role)
    hello = bytes.fromhex(instance) + struct.pack("!Q", 1)
    if role == "initiator":
        end.start()
        end.receive(INITIATION + noise.write_message(hello), ISLAND)
        theirs = noise.read_message(end.datagrams(RESPONSE)[0][8:])
    else:
        end.start(peer=ISLAND)
        theirs = noise.read_message(end.datagrams(INITIATION)[0][8:])
        end.receive(RESPONSE + noise.write_message(hello), ISLAND)
    assert noise.handshake_finished
    assert (len(theirs), theirs[:4].hex()) == (len(hello), "42555203")
    assert theirs[4] >> 7 >= HAS_AES  # other processors name their instructions otherwise
    sealing = noise.noise_protocol.cipher_state_encrypt
    opening = noise.noise_protocol.cipher_state_decrypt
    if offers_aes and theirs[4] >> 7:
        for state in (sealing, opening):
            state.cipher = AESGCMCipher()
            state.initialize_key(state.k)

    header = bytes.fromhex("1000 0102 03040506")
    sealing.n = int.from_bytes(header)
    end.receive(header + sealing.encrypt_with_ad(header, packet(1)), ISLAND)
    assert end.delivered == [packet(1)]

    end.send([packet(2)])
    (datagram,) = end.datagrams(SOURCE)
    opening.n = int.from_bytes(datagram[:8])
    assert opening.decrypt_with_ad(datagram[:8], datagram[8:]) == packet(2)


def test_an_ephemeral_key_of_small_order_gets_no_answer(link):
    link.world.start()
    noise = independent_peer("initiator")
    noise.noise_protocol.handshake_state.e = SimpleNamespace(public_bytes=bytes(32))
    link.world.receive(INITIATION + noise.write_message(bytes(16)), ISLAND)
    assert link.world.datagrams(RESPONSE) == []
    assert link.world["channel.dropped_malformed"] == 1


def test_each_start_uses_a_new_ephemeral_key(link):
    for _ in range(2):
        link.world.start(peer=ISLAND)
    first, second = link.world.datagrams(INITIATION)
    assert first[8:40] != second[8:40]
