"""Drives one end of the tunnel in burette-tunnel (host/apps/tunnel), and reads its counters."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from ipaddress import ip_address

from burette.devices._counters import by_name
from burette.devices.code import Code, Regulation, fresh_numbering
from burette.devices.memory import check_available
from burette.devices.native import NativeProgram, split_numbers
from burette.devices.titrator import Titrator, TitratorConfig, _rings_for_any
from burette.settings.addresses import SocketAddress

TITRATED_PORT = 7373  # in the frames that the titrator sees, whatever the real ports are
TAG_BYTES = 16


@dataclass(frozen=True)
class Reading:
    peer: SocketAddress | None
    rejected: SocketAddress | None  # the last sender of a handshake under another key
    counters: dict[str, int]  # by "part.name"
    mtu_bytes: int = 0  # as given, or less if probes have found the path narrower


@dataclass(frozen=True)
class _Registers:
    program: NativeProgram

    def read(self, addresses: Sequence[int]) -> list[int]:
        return split_numbers(self.program.call("read", addresses=list(addresses))["values"])

    def write(self, address: int, value: int) -> None:
        self.program.call("write", address=address, value=value)


class TunnelProgram(NativeProgram):
    def __init__(self, tun_and_udp: tuple[int, int] | None = None) -> None:
        """Without the two descriptors, it runs in virtual time."""
        super().__init__("burette-tunnel", pass_fds=tun_and_udp or ())
        self._descriptors = dict(zip(("tun_fd", "udp_fd"), tun_and_udp or (), strict=False))
        self._titrator = Titrator(_Registers(self))
        self._titration: TitratorConfig | None = None
        self._earlier_titrators: Counter[str] = Counter()

    def start(
        self,
        key: bytes,
        peer: SocketAddress | None,
        code: Code,
        *,
        mtu_bytes: int,
        rekey_ns: int,
        slack_ns: int,
        first_generation: int | None,
    ) -> None:
        sealing = sealing_arguments(key, peer, code, mtu_bytes, rekey_ns, first_generation)
        self.call("start", slack_ns=slack_ns, **sealing, **self._descriptors)

    def set_code(self, code: Code) -> None:
        self.call("code", **code.arguments())

    def set_mtu(self, mtu_bytes: int) -> None:
        self.call("mtu", bytes=mtu_bytes)

    def _set_key(self, key: bytes) -> None:
        self.call("key", key=key)

    def _set_peer(self, peer: SocketAddress) -> None:
        self.call("peer", peer=f"{peer.ip}/{peer.port}")

    def _set_copy_dscp(self, copies: bool) -> None:
        self.call("copy_dscp", copies=copies)

    def set_titration(
        self, config: TitratorConfig | None, regulation: Regulation | None = None
    ) -> None:
        """Sizes change in place. A new overhead needs a new titrator: what the old one holds moves
        over in adaptive mode, and otherwise leaves at once.

        `regulation` is for adaptive mode, which an end has from its start or never.
        """
        old = self._titration
        if config:
            check_available("The titrator", config._held_bytes - (old._held_bytes if old else 0))
        if config and old and config.overhead_bytes == old.overhead_bytes:
            if not (regulation and regulation.ladder_rates_bps):  # or the regulator writes them
                self._titrator.change(config)
        else:
            last = self._titrator.counters() if old else {}
            if config:
                self.call("prepare_titrator", memory_bytes=0)
                self._titrator.start(config, rings=_rings_for_any(config))
            if not regulation:
                self.call("swap_titrator")
            self._earlier_titrators.update({k: n for k, n in last.items() if not is_level(k)})
        self._titration = config
        if regulation:
            self.call("regulate", **asdict(regulation))

    def read(self, titrator: bool = True) -> Reading:
        reply = self.call("status")
        peer, rejected = (_address(reply.pop(name, None)) for name in ("peer", "rejected"))
        counters = {name: int(value) for name, value in reply.items()}
        mtu_bytes = counters.pop("mtu_bytes")
        if titrator and self._titration:
            for name, value in self._titrator.counters().items():
                counters[f"titrator.{name}"] = value + self._earlier_titrators[name]
        return Reading(peer, rejected, counters, mtu_bytes)


def is_level(counter: str) -> bool:
    """Whether a counter can fall."""
    declaration = by_name().get(counter.rpartition(".")[2])
    return declaration is not None and declaration.can_fall


def sealing_arguments(
    key: bytes,
    peer: SocketAddress | None,
    code: Code,
    mtu_bytes: int,
    rekey_ns: int,
    first_generation: int | None,
) -> dict[str, object]:
    """For an end in the tunnel's program or in a chain, as EndpointSettings::from reads them."""
    return {
        "key": key,
        "mtu_bytes": mtu_bytes,
        "rekey_ns": rekey_ns,
        "epoch_ns": max(time.time_ns() - time.monotonic_ns(), 0),
        **fresh_numbering(first_generation),
        **({"peer": f"{peer.ip}/{peer.port}"} if peer else {}),
        **code.arguments(),
    }


def _address(text: str | None) -> SocketAddress | None:
    if text is None:
        return None
    ip, _, port = text.partition("/")
    return SocketAddress(ip_address(ip), int(port))
