"""What the kernels of the two hosts have counted."""

from collections import Counter
from pathlib import Path

from burette.testbed.network import Network


def stack_counters(network: Network) -> Counter[str]:
    """By host and by the name that `nstat` gives, such as "world.TcpRetransSegs"."""
    counters: Counter[str] = Counter()
    for host, namespace in (("world", network.world), ("island", network.island)):
        with namespace.entered():
            counters.update({f"{host}.{name}": n for name, n in kernel_counters().items()})
    return counters


def kernel_counters(process: int | str = "thread-self") -> dict[str, int]:
    """Of the process's network namespace."""
    texts = [Path(f"/proc/{process}/net", file).read_text() for file in ("snmp", "netstat")]
    rows = [line.split() for text in texts for line in text.splitlines()]
    return {
        f"{group.rstrip(':')}{name}": int(value)
        for (group, *names), (_, *values) in zip(rows[::2], rows[1::2], strict=True)
        for name, value in zip(names, values, strict=True)
    }
