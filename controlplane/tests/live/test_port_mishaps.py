"""`emulate` and `titrate` when a port, the log or the terminal fails them."""

import os
import signal
import socket
import subprocess
from functools import partial

import pytest
from support import BURETTE, TOLERANT, wait_until

from burette.testbed.isolation import run_isolated

pytestmark = [pytest.mark.realtime, pytest.mark.parametrize("command", ["emulate", "titrate"])]

FRAME = bytes.fromhex("ffffffffffff 020000000001 88b5") + bytes(50)


def ip(*commands):
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def start(command, **streams):
    for port in ("west", "east"):
        ip(f"link add {port} type veth peer name {port}-host")
        ip(f"link set {port} up", f"link set {port}-host up")
    arguments = ["meo-32", "west", "east", "--set=link.delay=1ms", "--json", *TOLERANT]
    return subprocess.Popen([BURETTE, command, *arguments], **streams)


def wait_until_frames_cross():
    with (
        socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as sender,
        socket.socket(socket.AF_PACKET, socket.SOCK_RAW | socket.SOCK_NONBLOCK) as receiver,
    ):
        sender.bind(("west-host", 0))
        receiver.bind(("east-host", 0x88B5))

        def crosses():
            try:
                sender.send(FRAME)
                return receiver.recv(100) == FRAME
            except OSError:
                return False

        wait_until(crosses)


def lose_a_port(command, log, _progress):
    with log.open("w") as file, start(command, stdout=subprocess.DEVNULL, stderr=file) as process:
        try:
            wait_until_frames_cross()
            ip("link set west down")
            wait_until(lambda: "west is down" in log.read_text())
            ip("link set west up")
            wait_until_frames_cross()
            ip("link del east", "link add east type veth peer name east-host")
            return process.wait(60)
        finally:
            process.kill()


def lose_the_log(command, _progress):
    reader, writer = os.pipe()
    os.close(reader)
    output = writer if command == "titrate" else subprocess.DEVNULL  # emulate's is its result
    with start(command, stdout=output, stderr=writer) as process:
        try:
            wait_until_frames_cross()
            process.send_signal(signal.SIGHUP)
            wait_until_frames_cross()
            process.terminate()
            return process.wait(60)
        finally:
            process.kill()


def test_a_port_may_bounce_but_its_removal_ends_the_command_with_a_message(command, tmp_path):
    assert run_isolated(partial(lose_a_port, command, tmp_path / "log")) == 1
    assert (
        (tmp_path / "log")
        .read_text()
        .endswith("east has been removed. Start again once it is back.\n")
    )


def test_neither_a_closed_log_nor_a_hangup_stops_it(command):
    assert run_isolated(partial(lose_the_log, command)) == 0
