"""A tunnel's status, for a terminal."""

from rich.console import Group
from rich.table import Table
from rich.text import Text

from burette.tunnel.end import Status, describe

# Each row's counters of packets and bytes, without their endings.
_TRAFFIC = {
    "into the tunnel": "inner.accepted",
    "sent on the link": "outer.sent",
    "received from the link": "outer.received",
    "out of the tunnel": "inner.delivered",
}
_EVENTS = {
    "repair made": "encoder.repair_packets",
    "repair let through": "titrator.repair_forwarded_packets",
    "sent ahead of the queue": "titrator.expressed_packets",
    "spilled": "titrator.spilled_packets",
    "marked": "titrator.marked_packets",
    "lost on the way out": "governor.lost_packets",
    "of those, with no code": "governor.unprotected_losses",
    "recovered": "decoder.recovered_packets",
    "lost beyond repair": "decoder.unrecovered_packets",
    "handshakes": "channel.handshakes",
}


def status_view(status: Status, earlier: Status | None) -> Group:
    """Rates are since `earlier`, or else since the tunnel started."""
    counters = status["counters"]
    if earlier and earlier["uptime_s"] >= status["uptime_s"]:
        earlier = None  # the tunnel has restarted
    before = earlier["counters"] if earlier else {}
    seconds = status["uptime_s"] - (earlier["uptime_s"] if earlier else 0)

    def rate(name: str) -> float:
        return (counters[name] - before.get(name, 0)) / seconds

    table = Table("", box=None, padding=(0, 2, 0, 0))
    for title in ("total", "a second", "Mb/s"):
        table.add_column(title, justify="right")

    def add_row(label: str, name: str, megabits: str = "") -> None:
        table.add_row(label, f"{counters[name]:,}", f"{rate(name):,.0f}", megabits)

    for label, stem in _TRAFFIC.items():
        add_row(label, f"{stem}_packets", f"{rate(f'{stem}_bytes') * 8 / 1e6:,.2f}")
    for label, name in _EVENTS.items():
        # The adaptive queue comes before the encoder, so it never sees repair.
        is_unseen = status["adaptive"] and name.startswith("titrator.repair")
        if name in counters and not is_unseen:
            add_row(label, name)
    for name, count in counters.items():
        if "dropped" in name and count and not name.endswith("_bytes"):
            add_row(name, name)

    code = describe(
        status["adaptive"],
        status["generation"],
        status["repair"],
        status["rate_bps"],
        status.get("window", 0),
    )
    state = "up" if status["up"] else "down"
    peer = status["peer"] or "not known yet"
    heading = f"{status['interface']} is {state}: peer {peer}, MTU {status['mtu_bytes']}, {code}"
    headline = Text(heading, style="bold" if status["up"] else "bold red")
    return Group(headline, *_outlook(counters), table)


def _outlook(counters: dict[str, int]) -> list[Text]:
    """Only an adaptive end knows it, and a tunnel that an older release runs knows less."""
    if "governor.measured_loss_ppm" not in counters:
        return []
    loss, queue_us, rtt_us = (
        counters[f"governor.{name}"]
        for name in ("measured_loss_ppm", "modem_queue_us", "estimated_rtt_us")
    )
    return [
        Text(
            f"Toward the peer: {loss / 1e6:.2%} loss, {queue_us / 1e3:.0f} ms in the modem's "
            f"queue, a round trip of {rtt_us / 1e3:.0f} ms"
        )
    ]
