"""docs/guides/isp.md as written, on two guests under systemd, and then what befalls a gateway."""

from contextlib import contextmanager

import guide
import pytest
from guests import two_ends
from traffic_between_ends import CUSTOMER, SERVER, check_a_download, wait_for_the_tunnel

from packages.targets import AMD64

UNIT = "burette-tunnel@burette0"
FILES = "/etc/burette/burette0"


@pytest.fixture(scope="module")
def deployed(built):
    with two_ends(AMD64) as (world, island):
        ends = {"world": world, "island": island}
        assert island.attempt("command -v cc gcc clang pip pip3").output == ""
        try:
            for block in guide.blocks():
                for side in block.sides:
                    ends[side].run(block.script)
                if "burette keygen" in block.script and block.sides == ("world",):
                    island.run(f"umask 077; echo {world.run(f'cat {FILES}.key')} >{FILES}.key")
        finally:
            for end in (world, island):
                end.attempt(f"journalctl --no-pager -u {UNIT}")
        yield world, island


@pytest.fixture(autouse=True)
def working(deployed):
    """Each test starts with a tunnel that works, and one that fails shows the journals."""
    for end in deployed:
        end.run(f"systemctl start {UNIT}; date +%s.%6N >began")
    wait_for_the_tunnel(deployed[0])
    yield
    for end in deployed:
        journal(end)


@pytest.fixture
def world(deployed):
    return deployed[0]


@pytest.fixture
def island(deployed):
    return deployed[1]


def journal(end):
    """What has been logged of Burette's units since the test began."""
    return end.run("journalctl --sync; journalctl -qu 'burette-*' --since @$(cat began)")


def main_pid(end, unit=UNIT):
    return int(end.run(f"systemctl show --value -p MainPID {unit}"))


def wait_for_a_successor(end, pid):
    replaced = f'[ "$(systemctl show --value -p MainPID {UNIT})" != {pid} ]'
    end.wait_for(f"{replaced} && systemctl -q is-active {UNIT}")
    assert end.attempt(f"ps {pid}").status != 0
    assert end.run("pgrep -cf _native/burette-tunne[l]") == "1"


@contextmanager
def edited(end, suffix, edit):
    """`edit` is a command that changes $file. Afterwards the tunnel runs as it did before."""
    end.run(f"file={FILES}.{suffix}; cp -p $file kept; {edit}")
    try:
        yield
    finally:
        end.run(f"cp -p kept {FILES}.{suffix}; systemctl restart {UNIT}")


@contextmanager
def losing_no_packet(island):
    ping = f"ip netns exec customer ping -i 0.5 -w 600 {SERVER}"
    pid = island.run(f"{ping} &>pings & echo $!")
    island.wait_for("grep -q icmp_seq pings")
    try:
        yield
        island.run("wc -l <pings >so-far")
        island.wait_for("[ $(wc -l <pings) -gt $(($(cat so-far) + 6)) ]")
    finally:
        island.run(f"kill {pid}")
    answered = island.run(
        r"sed -n 's/.*bytes from.*icmp_seq=\([0-9]*\).*/\1/p' pings | xargs"
    ).split()
    assert sorted(map(int, answered)) == list(range(1, len(answered) + 1))


def test_customers_and_the_island_end_itself_reach_the_internet_through_the_tunnel(world, island):
    check_a_download(world, island)
    check_a_download(island, world)
    assert "dev burette0 src 198.51.100.1" in island.run(f"ip route get {SERVER}")
    island.run(f"ping -c 1 -w 30 {SERVER}")


def test_the_service_is_not_root_and_has_one_capability(island):
    status = island.run(f"grep -E '^(Uid|CapEff)' /proc/{main_pid(island)}/status").split()
    assert "0" not in status
    assert int(status[-1], 16) == 1 << 12  # CAP_NET_ADMIN


def test_a_reload_applies_an_edit_and_loses_no_packet(world, island):
    pid = main_pid(world)
    with edited(world, "toml", """echo 'rate = "1234 kb/s"' >>$file"""):
        with losing_no_packet(island):
            world.run(guide.script_with(f"systemctl reload {UNIT}"))
        metrics = world.run(guide.script_with("/metrics")).splitlines()
        (rate,) = (line for line in metrics if line.startswith("burette_rate_bits_per_second"))
        assert 0 < float(rate.split()[-1]) <= 1234e3
        assert main_pid(world) == pid


def test_a_bad_file_fails_a_reload_and_says_why_while_the_tunnel_goes_on(world, island):
    pid = main_pid(world)
    with edited(world, "toml", "echo 'rate = 16' >>$file"):
        with losing_no_packet(island):
            assert world.attempt(f"systemctl reload {UNIT}").status != 0
        assert "link.rate = 16 has no unit" in journal(world)
        assert main_pid(world) == pid


@pytest.mark.parametrize(
    ("suffix", "edit", "reason"),
    [
        ("toml", "echo 'rate = 16' >>$file", "link.rate = 16 has no unit"),
        ("key", "echo nonsense >$file", "burette keygen"),
        ("key", "rm $file", "burette0.key"),
    ],
    ids=["settings", "key", "no key"],
)
def test_a_bad_file_fails_a_start_and_says_why(island, suffix, edit, reason):
    island.run(f"systemctl stop {UNIT}")
    with edited(island, suffix, edit):
        assert island.attempt(f"systemctl start {UNIT}").status != 0
        assert reason in island.attempt(f"systemctl status {UNIT}").output + journal(island)


@pytest.mark.parametrize("victim", ["$main", "$(pgrep -P $main)"], ids=["command", "dataplane"])
def test_a_killed_process_is_replaced(world, island, victim):
    pid = main_pid(island)
    island.run(f"main={pid}; kill -KILL {victim}")
    wait_for_a_successor(island, pid)
    wait_for_the_tunnel(world)


@pytest.mark.parametrize("victim", ["$main", "$(pgrep -P $main)"], ids=["command", "dataplane"])
def test_a_frozen_process_is_replaced(world, island, victim):
    pid = main_pid(island)
    island.run(f"main={pid}; kill -STOP {victim}")
    wait_for_a_successor(island, pid)
    wait_for_the_tunnel(world)
    if victim == "$main":
        assert "Watchdog timeout" in journal(island)


def test_the_island_takes_the_link_directly_while_the_world_end_is_stopped(world, island):
    world.run(f"systemctl stop {UNIT}")
    island.wait_for(f"ip route get {SERVER} | grep -q 'via 192.168.0.1'")
    island.run(f"ping -c 1 -w 30 {SERVER}")


def test_a_key_is_replaced_at_one_end_and_then_the_other_with_no_loss(world, island):
    key = world.run("burette keygen")
    with losing_no_packet(island):
        for end in (world, island):
            end.run(f"echo {key} >{FILES}.key; systemctl reload {UNIT}")
    # An end that starts afresh knows only the new key, so the other must have taken it up.
    island.run(f"systemctl restart {UNIT}")
    wait_for_the_tunnel(world)


def test_a_hook_shapes_the_interface_with_tc(world):
    hook = "--on-up 'tc qdisc replace dev burette0 root tbf rate 7mbit burst 20k latency 1s'"
    with edited(world, "env", f'sed -i "s/$/ {hook}/" $file'):
        world.run(f"systemctl restart {UNIT}")
        world.wait_for("tc qdisc show dev burette0 | grep -q 'tbf.*7Mbit'", seconds=60)
        wait_for_the_tunnel(world)


@pytest.mark.parametrize("side", ["island", "world"])
def test_the_tunnel_returns_after_a_reboot(world, island, side):
    end = {"world": world, "island": island}[side]
    end.reboot()
    wait_for_the_tunnel(world)
    assert end.run(f"systemctl show --value -p NRestarts {UNIT}") == "0"


def test_the_titrators_unit_passes_frames(world):
    options = guide.script_with("burette titrate ").partition(".toml")[2].strip()
    for number in (1, 2):
        world.run(
            f"ip netns add host{number}\n"
            f"ip link add eth{number} up type veth peer name cable netns host{number}\n"
            f"ip -n host{number} address add 198.18.0.{number}/24 dev cable\n"
            f"ip -n host{number} link set cable up"
        )
    world.run(f"cp {FILES}.toml /etc/burette/alone.toml")
    world.run(f"echo OPTIONS={options} >/etc/burette/alone.env")
    world.run("systemctl enable --now burette-titrate@alone")
    pid = main_pid(world, "burette-titrate@alone")
    world.run("ip netns exec host1 ping -c 50 -w 200 198.18.0.2")  # for over two watchdog periods
    assert main_pid(world, "burette-titrate@alone") == pid
    world.run("systemctl disable --now burette-titrate@alone")


def test_an_upgrade_restarts_the_tunnel(world, island):
    pid = main_pid(island)
    island.run("dpkg --install burette_*.deb")
    assert main_pid(island) not in (0, pid)
    wait_for_the_tunnel(world)


def test_the_manuals_upgrade_from_the_first_release_leaves_the_packages_unit(world, island):
    """The old unit is played by one that holds the tunnel's place, and carries nothing."""
    old = "[Service]\nExecStart=sleep infinity\n[Install]\nWantedBy=multi-user.target\n"
    island.run(f"systemctl disable {UNIT}; apt-get purge -y burette")
    island.write("/etc/systemd/system/burette-tunnel@.service", old.encode())
    island.run(f"systemctl daemon-reload; systemctl enable --now {UNIT}")
    said = island.run(guide.script_with("rm /etc/systemd", page="reference/packages.md"))
    assert "hides this package's unit" in said
    wait_for_the_tunnel(world)
    island.run(f"test -e /etc/systemd/system/multi-user.target.wants/{UNIT}.service")


def test_the_package_takes_under_50_mb_with_its_bytecode(island):
    folders = "/usr/lib/burette /usr/share/doc/burette $(dpkg -L burette | grep -F .1.gz)"
    assert island.run("find /usr/lib/burette/burette -name 'main.*.pyc'")
    assert int(island.run(f"du -scB1 {folders} | tail -1").split()[0]) < 50e6


def test_removal_stops_the_tunnel_and_leaves_only_the_operators_files(world, island):
    try:
        island.run("apt-get purge -y burette")
        assert main_pid(island) == 0
        assert world.attempt(f"ip netns exec internet ping -c 1 -W 3 {CUSTOMER}").status != 0
        assert island.run("find /usr /lib/ /etc/systemd -name '*burette*'") == ""
        island.run(f"test -s {FILES}.key")
    finally:
        island.run(guide.script_with("apt-get install"))
