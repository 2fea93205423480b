"""The controls still free for one outcome, and the choice of the best one for a case."""

from collections import deque
from collections.abc import Sequence, Set

import numpy as np

from iatro.design.timeline import Ints

AGES = 1024  # a cell is stratum x AGES + age; wide enough that no tolerance reaches the next stratum


class _Queue:
    """One cell's controls in the order of their lots. Those passed over keep their place."""

    __slots__ = ("next", "passed", "stop")

    def __init__(self, first: int, stop: int) -> None:
        self.next, self.stop = first, stop
        self.passed: dict[int, deque[int]] = {}  # by person, so one person's many stays are skipped at once


class Pools:
    """Controls are known by their place in the arrays, which are sorted by cell and then by lot."""

    def __init__(self, cell: Ints, person: Ints, lot: Ints, tolerance: int, serve_once: bool) -> None:
        first = np.flatnonzero(np.diff(cell, prepend=-1))
        bounds = zip(first.tolist(), np.append(first, len(cell))[1:].tolist(), strict=True)
        self._bounds = dict(zip(cell[first].tolist(), bounds, strict=True))
        self._queues: dict[int, _Queue] = {}
        self._rings: dict[int, list[list[_Queue]]] = {}
        self._person: Sequence[int] = memoryview(np.ascontiguousarray(person).data)
        self._lot: Sequence[int] = memoryview(np.ascontiguousarray(lot).data)
        self._tolerance = tolerance
        self._serve_once = serve_once
        self._served: set[int] = set()

    def take(self, cell: int, in_set: set[int]) -> int | None:
        """The free control of nearest age, then lowest lot, whose person then joins `in_set`."""
        for ring in self._rings.get(cell) or self._rings_around(cell):
            best, source = -1, None
            for queue in ring:
                control = self._first_free(queue, in_set)
                if control >= 0 and (source is None or self._lot[control] < self._lot[best]):
                    best, source = control, queue
            if source is not None:
                self._remove(source, best)
                in_set.add(self._person[best])
                return best
        return None

    def _rings_around(self, cell: int) -> list[list[_Queue]]:
        """The queues at each distance in age, nearest first."""
        rings = ({cell - years, cell + years} & self._bounds.keys() for years in range(self._tolerance + 1))
        return self._rings.setdefault(cell, [[*map(self._queue, ring)] for ring in rings if ring] or [[]])

    def _queue(self, cell: int) -> _Queue:
        return self._queues.get(cell) or self._queues.setdefault(cell, _Queue(*self._bounds[cell]))

    def _first_free(self, queue: _Queue, in_set: Set[int]) -> int:
        """-1 if there is none."""
        if queue.passed:
            free = queue.passed.keys() - in_set
            if waiting := [queue.passed[person][0] for person in free if person not in self._served]:
                return min(waiting)
        while queue.next < queue.stop:
            person = self._person[queue.next]
            if person not in self._served:
                if person not in in_set:
                    return queue.next
                queue.passed.setdefault(person, deque()).append(queue.next)
            queue.next += 1
        return -1

    def _remove(self, queue: _Queue, control: int) -> None:
        person = self._person[control]
        if self._serve_once:
            self._served.add(person)
        if control == queue.next:
            queue.next += 1
            return
        queue.passed[person].popleft()
        if not queue.passed[person]:
            del queue.passed[person]
