"""Starting a task in a process of its own, and keeping it running."""

import logging
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress

_RESTART_SECONDS = 2.0

log = logging.getLogger("recommender.supervisor")


def spawn(name: str, task: Callable[[], object]) -> subprocess.Popen[bytes]:
    """Starts a process afresh, not by a fork, after which torch and LightGBM would hang."""
    # The task goes by pipe, as its settings hold secrets that a command line would show.
    process = subprocess.Popen([sys.executable, "-P", "-m", __name__, name], stdin=subprocess.PIPE)
    assert process.stdin
    with suppress(BrokenPipeError), process.stdin as pipe:
        pickle.dump(task, pipe)
    return process


class Supervisor:
    def __init__(self, name: str, task: Callable[[], object]) -> None:
        self._name = name
        self._task = task
        self._process: subprocess.Popen[bytes] | None = None
        self._started = -_RESTART_SECONDS

    def keep_alive(self) -> None:
        if self._process and self._process.poll() is None:
            return
        if time.monotonic() - self._started < _RESTART_SECONDS:
            return
        if self._process:
            log.warning("The %s has died, and is being restarted", self._name)
        self._started = time.monotonic()
        self._process = spawn(self._name, self._task)

    def stop(self) -> None:
        if self._process:
            self._process.terminate()
            try:
                self._process.wait(5)
            except subprocess.TimeoutExpired:
                self._process.kill()


if __name__ == "__main__":
    pickle.load(sys.stdin.buffer)()
