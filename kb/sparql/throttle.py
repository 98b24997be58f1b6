"""Keeps the requests of all processes to a public service within that service's limits."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from kb.sparql.transport import EndpointError, TransientError


class _Ledger(msgspec.Struct):
    """In seconds since the epoch."""

    starts: list[float] = []
    paused_until: float = 0.0


@dataclass(frozen=True)
class Throttle:
    """One request at a time. Processes share it by naming the same file."""

    path: Path
    per_second: float
    per_minute: int

    @contextmanager
    def turn(self, location: str, deadline: float) -> Iterator[None]:
        """Raises if the turn would come after the `time.monotonic` deadline."""
        with self._ledger() as ledger:
            now = time.time()
            # Anything far ahead is from before the clock was set back.
            ledger.starts = starts = [each for each in ledger.starts if abs(each - now) < 120]
            start = max(now, ledger.paused_until, *(each + 1 / self.per_second for each in starts))
            if len(starts) >= self.per_minute:
                start = max(start, starts[-self.per_minute] + 60)
            if (wait := start - now) > deadline - time.monotonic():
                message = f"{location} may be asked again in {wait:.0f} s, by its rate limit"
                raise TransientError(message, retry_after=wait)
            starts.append(start)
        time.sleep(wait)
        try:
            with FileLock(f"{self.path}.turn", timeout=max(0.0, deadline - time.monotonic())):
                yield
        except Timeout:
            raise TransientError(f"{location} is still busy with an earlier request") from None
        except EndpointError as error:
            with self._ledger() as ledger:
                ledger.paused_until = max(ledger.paused_until, time.time() + error.retry_after)
            raise

    @contextmanager
    def _ledger(self) -> Iterator[_Ledger]:
        with FileLock(f"{self.path}.lock"):
            ledger = _Ledger()
            with suppress(FileNotFoundError, ValueError):
                ledger = msgspec.json.decode(self.path.read_bytes(), type=_Ledger)
            yield ledger
            self.path.write_bytes(msgspec.json.encode(ledger))
