"""Being a service: systemd's notifications, and a growing wait after failures. Imports little."""

import os
import signal
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path

_HEALTHY_S = 60
_LONGEST_WAIT_S = 30


class _Service:
    """Outside a unit of Type=notify, it does nothing."""

    def __init__(self) -> None:
        self._address: str | None = None
        self._failures: Path | None = None
        self._ready_s: float | None = None

    def begin(self) -> None:
        """Counts this start as a failure, until it has run for a while or is stopped."""
        self._address = os.environ.pop("NOTIFY_SOCKET", None)  # or a hook would inherit it
        folder = os.environ.get("RUNTIME_DIRECTORY", "").partition(":")[0]
        if not (self._address and folder):
            return
        self._failures = Path(folder, "failures")
        with suppress(OSError), self._failures.open("ab") as tally:
            failures = tally.tell()
            tally.write(b"|")
            tally.flush()
            if failures > 1:
                self._wait(failures)

    def alive(self, is_ready: bool = True) -> None:
        """Call it from the loop that would stop if the command hung."""
        if is_ready and self._ready_s is None:
            self._ready_s = time.monotonic()
            self._notify("READY=1\nSTATUS=")
        self._notify("WATCHDOG=1")
        if self._ready_s is not None and time.monotonic() - self._ready_s > _HEALTHY_S:
            self.forgive()

    def say(self, status: str) -> None:
        """For `systemctl status`."""
        self._notify(f"STATUS={' '.join(status.split())}")

    def forgive(self) -> None:
        if self._failures:
            with suppress(OSError):
                self._failures.unlink()
            self._failures = None

    def _wait(self, failures: int) -> None:
        wait_s = min(2 ** min(failures - 2, 8), _LONGEST_WAIT_S)
        news = f"After {failures} failures in a row, the next start is in {wait_s} s."
        earlier = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        print(news, file=sys.stderr, flush=True)
        self.say(news)
        if signal.sigtimedwait([signal.SIGTERM], wait_s):  # so `systemctl restart` need not wait
            self.forgive()
            sys.exit()
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)

    def _notify(self, message: str) -> None:
        if self._address:
            address = "\0" + self._address[1:] if self._address[0] == "@" else self._address
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
                manager.sendto(message.encode(errors="replace"), socket.MSG_DONTWAIT, address)


service = _Service()
