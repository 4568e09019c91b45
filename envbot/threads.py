"""This module runs work side by side, and still gets it done where threads cannot start."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from typing import TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

log = logging.getLogger(__name__)


def side_by_side(
    work: Callable[[Task], Result], tasks: Iterable[Task], threads: int
) -> Iterator[Result]:
    """Start `work` on every task, and return an iterator over the results in the tasks' order.

    A thread pool raises when the system refuses it a thread, with its task still queued, so the
    caller cannot tell what ran. Here the threads that did start share the tasks, and with none
    the caller's thread does them as it asks for the results.
    """
    waiting: SimpleQueue[tuple[Task, Future[Result]]] = SimpleQueue()
    futures: list[Future[Result]] = []
    for task in tasks:
        futures.append(Future())
        waiting.put((task, futures[-1]))

    def do_one() -> bool:
        try:
            task, future = waiting.get_nowait()
        except Empty:
            return False
        try:
            future.set_result(work(task))
        except Exception as error:
            future.set_exception(error)
        return True

    def do_all() -> None:
        while do_one():
            pass

    started = 0
    try:
        while started < min(threads, len(futures)):
            threading.Thread(target=do_all, daemon=True).start()
            started += 1
    except RuntimeError:
        log.debug("Only %d of %d threads could start.", started, threads)

    def results() -> Iterator[Result]:
        for future in futures:
            if not started:
                do_one()
            yield future.result()

    return results()
