"""Shares a list among processes: forked ones, which have the bundle loaded, or fresh ones."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from itertools import chain, repeat
from typing import Any

from threadpoolctl import threadpool_limits

from rrnorm_core.errors import RrnormError
from rrnorm_core.imports import QUIET

QUICK, SLOW = (100, 1000), (8, 250)
"""The smallest and the largest share, for items that take about 1 ms and about 10 ms."""
_MOST_BY_DEFAULT = 16
_MOST_FRESH, _WORTH_FRESH = 8, 4000
"""A fresh process takes seconds to start, and memory of its own. Fewer texts do not repay that."""
_work: Callable[..., list]
"""What this process does with a share, if it is a worker."""


def every_core() -> int:
    """How many workers suit this machine."""
    return min(len(os.sched_getaffinity(0)), _MOST_BY_DEFAULT) if sys.platform == "linux" else 1


class Workers:
    """Processes that each run `work` on one thread. They start when a list is long enough."""

    def __init__(
        self,
        count: int,
        work: Callable[..., list],
        fresh: bool = False,
        shares: tuple[int, int] = QUICK,
    ) -> None:
        """`fresh` ones are not forked, as CUDA needs, and get `work` by pickle."""
        # Elsewhere a fork is unsafe, or there is none.
        self._count, self._work = count if sys.platform == "linux" else 1, work
        self._smallest, self._largest = shares
        self._fewest, self._start = 4 * self._smallest, "fork"
        if fresh:
            self._count, self._fewest, self._start = (
                min(self._count, _MOST_FRESH),
                _WORTH_FRESH,
                "spawn",
            )
        self._pool: ProcessPoolExecutor | None = None

    def suit(self, items: Sequence) -> bool:
        """Whether sharing these is quicker than working on them here."""
        return self._count > 1 and len(items) >= (
            2 * self._smallest if self._pool else self._fewest
        )

    def map(self, items: Sequence, *arguments: Any) -> list:
        """What `work(items, *arguments)` gives."""
        self._pool = self._pool or ProcessPoolExecutor(
            self._count, multiprocessing.get_context(self._start), _become_worker, (self._work,)
        )
        shares = self._shares(items)
        try:
            return list(chain.from_iterable(self._pool.map(_run, shares, repeat(arguments))))
        except BrokenExecutor:
            self.close()
            raise RrnormError("A worker was killed, probably for memory. Use fewer.") from None

    def _shares(self, items: Sequence) -> Iterator[Sequence]:
        """They shrink towards the end, so that no worker waits long for the last."""
        at = 0
        while at < len(items):
            size = (len(items) - at) // (2 * self._count)
            size = min(max(size, self._smallest), self._largest)
            yield items[at : at + size]
            at += size

    def close(self) -> None:
        """End the processes. They also end with this one."""
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
            self._pool = None


def _become_worker(work: Callable[..., list]) -> None:
    global _work
    _work = work
    gc.freeze()  # A collection would copy every page that is shared with the parent.
    threadpool_limits(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, name=QUIET, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(share: Sequence, arguments: tuple) -> list:
    return _work(share, *arguments)
