"""Stopping a long command promptly on Ctrl-C."""

import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..engine.journal.store import close_journals
from ..engine.parallel.pool import kill_workers

#: Seconds that the command gets to unwind. Inside libsvm it hears nothing.
_GRACE = 0.7
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_SHOW_CURSOR = "\x1b[?25h"


@contextmanager
def stopping_promptly() -> Iterator[None]:
    """Ctrl-C or SIGTERM ends the process and its workers, even in the middle of compiled code."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    unwound = threading.Event()
    # Python's handlers wait for the main thread, but it writes to this socket at once.
    listener, bell = socket.socketpair()
    bell.setblocking(False)
    watcher = threading.Thread(target=_stop_on_signal, args=[listener, unwound], daemon=True)
    earlier_bell = signal.set_wakeup_fd(bell.fileno())
    earlier = {number: signal.signal(number, _interrupt) for number in _STOP_SIGNALS}
    watcher.start()
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
        signal.set_wakeup_fd(earlier_bell)
        unwound.set()
        bell.close()
        watcher.join()
        listener.close()


def _interrupt(number: int, frame: Any) -> None:
    raise KeyboardInterrupt


def _stop_on_signal(listener: socket.socket, unwound: threading.Event) -> None:
    while received := listener.recv(1):
        if received[0] in _STOP_SIGNALS:
            unwound.wait(_GRACE)
            try:
                kill_workers()
                close_journals()
                start = _SHOW_CURSOR + "\n" if sys.stderr.isatty() else ""
                message = "Stopped. Run the same command again to carry on."
                print(start + message, file=sys.stderr, flush=True)
            finally:
                os._exit(128 + received[0])
