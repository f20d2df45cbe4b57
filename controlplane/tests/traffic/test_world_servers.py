"""The servers' terrestrial delays, in virtual time."""

import random
from ipaddress import IPv4Address

import pytest
from support import MS, number_of, udp_frame

from burette.settings.loading import load_scenario


def delays_ms(*overrides):
    return [round(delay * 1e3) for delay in load_scenario("geo-16", overrides).world.server_delays]


def from_address(address, frame):
    return frame[:26] + IPv4Address(address).packed + frame[30:]


def test_servers_share_one_delay_unless_they_are_given_their_own():
    assert delays_ms() == [0] * 22
    assert delays_ms("world.delay=80ms") == [80] * 22
    assert delays_ms(f"world.delays={' '.join(f'{n}ms' for n in range(22))}") == list(range(22))


@pytest.mark.parametrize("text", ["90ms 10ms", "10 ms, 90 ms", '["10 ms", "0.09 s"]', "10ms;90ms;"])
def test_a_short_list_is_shared_out(text):
    assert delays_ms(f"world.delays={text}") == [10] * 11 + [90] * 11


def test_a_long_list_gives_each_server_the_median_of_its_part():
    nine = " ".join(f"{n}ms" for n in range(9, 0, -1))
    assert delays_ms(f"world.delays={nine}", "world.servers=3") == [2, 5, 8]


def test_each_frame_takes_its_servers_delay_and_all_stay_in_order_of_time(replay):
    delays = {f"198.18.1.{n + 1}": 3 * n * MS for n in range(22)}
    others = dict.fromkeys(("198.18.0.1", "198.18.1.23"), 7 * MS)
    chance = random.Random(1)
    # Frames that arrive together, and that leave different lines together.
    times = sorted(chance.randrange(400) * MS // 2 + chance.choice((0, 0, 1)) for _ in range(1500))
    senders = chance.choices(list(delays | others), k=len(times))
    frames = [
        (time_ns, from_address(sender, udp_frame(n, chance.choice((40, 1500)))))
        for n, (time_ns, sender) in enumerate(zip(times, senders, strict=True))
    ]
    listed = " ".join(f"{delay}ns" for delay in delays.values())
    fast = ("link.rate=4Gb/s", "link.delay=0", "link.queue=1MB")
    out = replay(frames, f"world.delays={listed}", "world.delay=7ms", *fast)

    assert sorted(frame for _, frame in out.frames) == sorted(frame for _, frame in frames)
    for left_ns, frame in out.frames:
        n = number_of(frame)
        assert 0 < left_ns - times[n] - (delays | others)[senders[n]] < 50_000  # 16 frames' time
    delayed = sum(sender != "198.18.1.1" for sender in senders)
    assert out.counters["down.world"]["forwarded_packets"] == delayed
