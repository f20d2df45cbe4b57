"""Jobs for `run_isolated`: what befalls a tunnel that is left alone."""

import fcntl
import json
import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from live_tunnel import bring_up, ip, network, transfer
from support import BURETTE, wait_until

from burette.errors import BuretteError

ROUTES = {"203.0.113.0/24", "2001:db8:3::/64"}


def show(end, *words):
    with end.namespace.entered():
        return json.loads(subprocess.check_output(["ip", "-j", *words]))


def routes(end):
    """Those of --route that lead into the tunnel, with their metrics."""
    found = (
        route for v in "46" for route in show(end, f"-{v}", "route", "show", "dev", "burette0")
    )
    return {route["dst"]: route.get("metric") for route in found if route["dst"] in ROUTES}


def has_carrier(end):
    return "LOWER_UP" in show(end, "link", "show", "burette0")[0]["flags"]


def bounce(folder, _progress):
    with network(folder, 4) as net:
        bring_up(net)
        island, seen = net.island, {}
        ip(island.namespace, "link set burette0 down")
        wait_until(lambda: not island.status()["up"])
        ip(island.namespace, "link set burette0 up")
        wait_until(lambda: routes(island).keys() == ROUTES)
        ip(island.namespace, "link set burette0 down", "link set burette0 up")
        wait_until(lambda: routes(island).keys() == ROUTES)
        seen["intact"] = [transfer(net, version, 100_000)[0] for version in (4, 6)]
        seen["up"] = island.status()["up"]

        ip(island.namespace, "link del burette0")

        def last_words():
            try:
                return island.check_running()
            except BuretteError as error:
                return str(error)

        seen["last_words"] = wait_until(last_words)
        return seen


def fail_open(folder, _progress):
    with network(folder, 4, "--fail-open", "--route-metric=20", "--mode=adaptive") as net:
        island, seen = net.island, {}
        island.start()
        island.wait_until_started()
        seen["alone"] = routes(island), has_carrier(island)
        net.world.start()
        wait_until(lambda: routes(island).keys() == ROUTES and has_carrier(net.world))
        seen["up"] = routes(island), has_carrier(island), transfer(net, 4, 100_000)[0]

        ip(net.router, "route add blackhole 192.0.2.2/32")  # so the island still hears the world
        wait_until(lambda: not routes(island))
        seen["unheard"] = has_carrier(island)
        ip(net.router, "route del blackhole 192.0.2.2/32")
        wait_until(lambda: routes(island).keys() == ROUTES and has_carrier(net.world))
        seen["again"] = transfer(net, 6, 100_000)[0]

        net.world.kill()
        wait_until(lambda: not routes(island))
        seen["dead"] = has_carrier(island)
        return seen


def bad_log(folder, reader_stays, _progress):
    """The pipe is closed, or full, from the start. A SIGHUP comes while the command loads."""
    with network(folder, 4) as net:
        reader, writer = os.pipe()
        os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
        if not reader_stays:
            os.close(reader)
        with net.world.namespace.entered():
            world = subprocess.Popen([BURETTE, "tunnel", *net.world.arguments], stderr=writer)
        with world:
            try:
                wait_until(lambda: holds_back_hangups(world.pid) or answers(net.world))
                world.send_signal(signal.SIGHUP)
                net.island.start()
                net.island.wait_until_up()
                intact = transfer(net, 4, 100_000)[0]
                is_up = net.world.status()["up"]
                world.terminate()
                return intact, is_up, world.wait(60)
            finally:
                world.kill()


def holds_back_hangups(pid):
    with Path(f"/proc/{pid}/status").open() as lines:
        return any(line.startswith("SigBlk") and int(line.split()[1], 16) & 1 for line in lines)


def answers(end):
    with suppress(BuretteError):
        return end.status()
