"""Boots a guest in software emulation, and runs commands in it through qemu's agent."""

import json
import socket
import subprocess
import time
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from guest_images import image

from burette.devices.native import spawn
from packages.targets import AMD64, ARM64, PACKAGES, WORK, Target

_PATIENCE_S = 900  # only ends a hang: an emulated processor may be very slow
_CHUNK_BYTES = 2**19
_CARDS = {"world": "02:00:00:00:00:01", "island": "02:00:00:00:00:02"}
_MACHINES = {
    AMD64: (["-machine", "q35", "-cpu", "Nehalem"], "console=ttyS0"),
    ARM64: (["-machine", "virt", "-cpu", "cortex-a53"], "console=ttyAMA0 init=/opt/test/init"),
}


class Outcome(NamedTuple):
    status: int
    output: str


class Guest:
    def __init__(self, side: str, target: Target, agent: socket.socket) -> None:
        self.side, self.target = side, target
        self._agent, self._unread, self._numbers = agent, b"", count()

    def attempt(self, script: str) -> Outcome:
        """Runs it as root would in a shell, up to the first command that fails."""
        shell = ["-e", "-o", "pipefail", "-c", f"exec 2>&1 </dev/null; cd /root\n{script}"]
        path = ["PATH=/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/root", "LANG=C.UTF-8"]
        options = {"path": "/bin/bash", "arg": shell, "env": path, "capture-output": True}
        started = self._ask("guest-exec", options)
        deadline_s = time.monotonic() + _PATIENCE_S
        while not (state := self._ask("guest-exec-status", started))["exited"]:
            assert time.monotonic() < deadline_s, f"{self.side} hangs in: {script}"
            time.sleep(0.2)
        output = b64decode(state.get("out-data", "")).decode(errors="replace")
        print(f"{self.side}# {script.strip()}\n{output}", flush=True)
        return Outcome(state.get("exitcode", -1), output.strip())

    def run(self, script: str) -> str:
        status, output = self.attempt(script)
        assert status == 0, f"at the {self.side} end: {script}\n{output}"
        return output

    def wait_for(self, script: str, seconds: int = 240) -> None:
        self.run(f"until {script}; do [ $SECONDS -lt {seconds} ]; sleep 1; done")

    def write(self, path: str, content: bytes) -> None:
        handle = {"handle": self._ask("guest-file-open", {"path": path, "mode": "w"})}
        for start in range(0, len(content), _CHUNK_BYTES):
            chunk = b64encode(content[start : start + _CHUNK_BYTES]).decode()
            self._ask("guest-file-write", handle | {"buf-b64": chunk})
        self._ask("guest-file-close", handle)

    def receive_package(self) -> None:
        (deb,) = PACKAGES.glob(f"*_{self.target.debian}.deb")
        self.write(f"/root/{deb.name}", deb.read_bytes())

    def reboot(self) -> None:
        before = self.run("cat /proc/sys/kernel/random/boot_id")
        self.run("systemd-run --on-active=2 systemctl reboot")
        with suppress(TimeoutError):
            while True:
                self._ask("guest-ping", {}, seconds=15)
                time.sleep(1)
        self.wait_for_boot()
        assert self.run("cat /proc/sys/kernel/random/boot_id") != before

    def wait_for_boot(self) -> None:
        deadline_s = time.monotonic() + _PATIENCE_S
        while True:
            with suppress(TimeoutError):
                self._ask("guest-ping", {}, seconds=5)
                break
            assert time.monotonic() < deadline_s, f"no boot: see {_console(self.side)}"
        if self.target == AMD64:
            self.run("systemctl is-system-running --wait || { systemctl --failed; false; }")

    def _ask(self, verb: str, arguments: dict[str, Any], seconds: float = _PATIENCE_S) -> Any:
        number = next(self._numbers)
        self._agent.settimeout(seconds)
        request = {"execute": verb, "arguments": arguments, "id": number}
        self._agent.sendall(json.dumps(request).encode() + b"\n")
        while True:
            while b"\n" not in self._unread:
                more = self._agent.recv(2**16)
                assert more, f"qemu has stopped: see {_console(self.side)}"
                self._unread += more
            line, _, self._unread = self._unread.partition(b"\n")
            if (reply := json.loads(line)).get("id") == number:  # or else one given up on
                assert "error" not in reply, reply
                return reply["return"]


@contextmanager
def two_ends(island_target: Target) -> Iterator[tuple[Guest, Guest]]:
    """The world end and the island end. Their only network is a socket pair between them."""
    with ExitStack() as stack:
        cable = [stack.enter_context(plug) for plug in socket.socketpair()]
        world = stack.enter_context(_started("world", AMD64, cable[0]))
        island = stack.enter_context(_started("island", island_target, cable[1]))
        for guest in (world, island):
            guest.wait_for_boot()
            guest.receive_package()
        yield world, island


def _console(side: str) -> Path:
    return WORK / "guests" / f"{side}.log"


@contextmanager
def _started(side: str, target: Target, cable: socket.socket) -> Iterator[Guest]:
    folder, (machine, kernel_options) = image(target), _MACHINES[target]
    kernel_options += f" root=/dev/nvme0n1 rootwait rw net.ifnames=0 mitigations=off side={side}"
    ours, agent = socket.socketpair()
    command = [f"qemu-system-{target.machine}", *machine, "-accel", "tcg", "-m", "1024"]
    command += ["-nodefaults", "-no-user-config", "-display", "none", "-serial", "stdio"]
    command += ["-kernel", f"{folder}/kernel", "-append", f"{kernel_options} quiet"]
    command += ["-drive", f"file={folder}/disk,format=raw,if=none,id=disk,snapshot=on"]
    command += ["-device", "nvme,drive=disk,serial=1", "-device", "virtio-rng-pci"]
    command += ["-netdev", f"socket,id=cable,fd={cable.fileno()}"]
    command += ["-device", f"virtio-net-pci,netdev=cable,romfile=,mac={_CARDS[side]}"]
    command += ["-chardev", f"socket,id=agent,fd={agent.fileno()}", "-device", "virtio-serial-pci"]
    command += ["-device", "virtserialport,chardev=agent,name=org.qemu.guest_agent.0"]
    with agent, _console(side).open("wb") as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        qemu = spawn(command, pass_fds=[cable.fileno(), agent.fileno()], **streams)
    with ours, qemu:
        try:
            yield Guest(side, target, ours)
        finally:
            qemu.kill()
