"""The life of `burette tunnel` once its options are read: it tends the end, and answers for it."""

import select
import signal
from contextlib import ExitStack, closing, suppress
from queue import SimpleQueue

from burette.cli._log import unblock
from burette.cli._service import service
from burette.cli.output import messages
from burette.cli.signals import Stop
from burette.errors import BuretteError
from burette.settings.tunnel import EndSettings
from burette.tunnel import control
from burette.tunnel._exporter import Exporter
from burette.tunnel._hooks import Hooks
from burette.tunnel.end import Plan, running_end

_TENDING_S = 0.25


def attend(
    plan: Plan, settings: EndSettings, key: bytes, hooks: Hooks, needs_metrics: bool
) -> None:
    unblock("stderr")
    stop = Stop()
    reloads: SimpleQueue[int] = SimpleQueue()  # unlike an Event, safe in a signal handler
    signal.signal(signal.SIGHUP, lambda number, _: reloads.put(number))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGHUP])
    with ExitStack() as stack:
        end = stack.enter_context(running_end(plan, settings, key, messages.print))
        stack.enter_context(closing(hooks))
        listeners = []
        try:
            listeners.append(stack.enter_context(control.listen(plan.interface)))
        except OSError as error:  # any user could take the name, and must not stop the tunnel so
            messages.print(f"tunnel-status, -set and -reload will not work: {error.strerror}.")
        exporter = plan.metrics and Exporter(plan.metrics, plan.interface, end.status)
        if exporter:
            exporter.start(needs_metrics, messages.print)

        while not stop.came():
            end.tend()
            hooks.follow(*end._interface_state())
            service.alive(is_ready=hooks.are_done)
            if exporter:
                exporter.keep()
            for listener in select.select(listeners, [], [], _TENDING_S)[0]:
                control.answer(listener, end)
            if not reloads.empty():
                reloads.get()
                with suppress(BuretteError):  # the end has logged it
                    end._reload()
