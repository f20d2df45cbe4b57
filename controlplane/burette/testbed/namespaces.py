"""Nameless Linux namespaces. The kernel removes them, and all in them, with their last process."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from burette.errors import BuretteError

_CLONE_NEWUSER = 0x10000000
_CLONE_NEWNET = 0x40000000
_libc = ctypes.CDLL(None, use_errno=True)

_HOW_TO_ALLOW = (
    "Allow unprivileged user namespaces (sysctl user.max_user_namespaces above 0, and on Ubuntu "
    "kernel.apparmor_restrict_unprivileged_userns=0), or run as root; a container needs "
    "--privileged."
)


def _check(result: int) -> None:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def leave_host_network() -> None:
    """Moves this process, which must have one thread, into an empty network that it rules."""
    if _libc.unshare(_CLONE_NEWNET) == 0:
        return
    user, group = os.geteuid(), os.getegid()
    try:
        _check(_libc.unshare(_CLONE_NEWUSER | _CLONE_NEWNET))
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"0 {user} 1")
        Path("/proc/self/gid_map").write_text(f"0 {group} 1")
    except OSError as error:
        raise _refused("create a user namespace", error) from None


def _refused(action: str, error: OSError) -> BuretteError:
    return BuretteError(f"The testbed may not {action}: {error.strerror}. {_HOW_TO_ALLOW}")


def _open_current() -> int:
    return os.open("/proc/thread-self/ns/net", os.O_RDONLY)


@contextmanager
def _returning() -> Iterator[None]:
    home = _open_current()
    try:
        yield
    finally:
        _check(_libc.setns(home, _CLONE_NEWNET))
        os.close(home)


class Namespace:
    """A further network namespace, for a process that has left the host's network."""

    def __init__(self) -> None:
        try:
            with _returning():
                _check(_libc.unshare(_CLONE_NEWNET))
                self.fd = _open_current()
        except OSError as error:
            raise _refused("create a network namespace", error) from None

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Sockets opened and processes started by this thread belong to the namespace."""
        with _returning():
            _check(_libc.setns(self.fd, _CLONE_NEWNET))
            yield

    def close(self) -> None:
        os.close(self.fd)


def set_sysctl(name: str, value: object) -> None:
    """In the current network namespace."""
    try:
        Path("/proc/sys", *name.split(".")).write_text(str(value))
    except OSError as error:
        raise _refused(f"set {name}", error) from None
