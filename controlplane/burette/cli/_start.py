"""The entry point. It runs before the slow imports, during which a SIGHUP would be deadly."""

import signal
import sys

from burette.cli._service import service


def start() -> None:
    command = sys.argv[1:2]
    if command == ["tunnel"]:  # which lets it through once it can reload
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    elif command in (["titrate"], ["emulate"]):  # a link must outlive its terminal
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    if command in (["tunnel"], ["titrate"], ["emulate"]):
        service.begin()
    from burette.cli.main import main

    try:
        main()
    except SystemExit as ending:
        if not ending.code:
            service.forgive()
        raise
