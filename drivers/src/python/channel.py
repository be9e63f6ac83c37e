"""The Python end of the conversation with a driver. A framework's script runs after this one.

An event is a line of tab-separated fields on the original stdout, so that it keeps its place among
the tests' output. It begins with a token that the tests do not know.
"""

from __future__ import annotations

import os
import sys
import time

# Files are named from HOME, the driver's own directory. A list may be of ONLY one node.
TOKEN, MODE, ONLY, TARGET, HOME, *OPTIONS = sys.argv[1:]
del sys.argv[1:]
if sys.path[0] == "":
    # As under `python -m`, so that a test which changes directory can still import.
    sys.path[0] = os.getcwd()
PROCESS = os.getpid()
LONGEST_FIELD = 30_000

# Tests may redirect or replace these, and find their stdin empty.
EVENTS = os.dup(1)
COMMANDS = os.fdopen(os.dup(0), "rb")
with open(os.devnull, "rb") as nothing:
    os.dup2(nothing.fileno(), 0)
# Bound now, since tests patch them.
write, getpid, wall_clock, cpu_clock = os.write, os.getpid, time.perf_counter, time.process_time


def escape(text: str) -> str:
    if len(text) > LONGEST_FIELD:
        text = f"{text[:LONGEST_FIELD // 2]}\n[cut]\n{text[-LONGEST_FIELD // 2:]}"
    return text.replace("\\", "\\\\").replace("\n", "\\n").replace("\t", "\\t").replace("\r", "\\r")


def event(*fields: str) -> str:
    return TOKEN + "\t".join(map(escape, fields)) + "\n"


def send(events: str) -> None:
    if getpid() != PROCESS:
        # A test forked, and the copy came back here.
        os._exit(0)
    data = events.encode("utf-8", "backslashreplace")
    while data:
        data = data[write(EVENTS, data) :]


def printable(name: str) -> str:
    """The name as the driver will give it back, and on one line."""
    return name if name.isprintable() else repr(name)[1:-1]


class Names:
    """Tells namesakes apart."""

    def __init__(self) -> None:
        self.counts: dict[str, int] = {}

    def unique(self, name: str) -> str:
        name = printable(name)[:1000]
        count = self.counts[name] = self.counts.get(name, 0) + 1
        return name if count == 1 else f"{name} #{count}"


class Batch:
    """The tests that the driver asks for, and the reports on them."""

    MOST_SUBTESTS = 10_000

    def __init__(self) -> None:
        count = int(COMMANDS.readline() or 0)
        lines = [COMMANDS.readline().decode()[:-1].split("\t", 2) for _ in range(count)]
        self.positions = {name: position for position, name, _ in lines}
        self.files = {os.path.join(HOME, file) for _, _, file in lines}
        self.running = False
        self.ending: tuple[str, ...] = ()
        self.subtests = Names()
        self.subtest_count = 0
        self.wall = self.cpu = 0.0

    def advance(self, name: str | None) -> None:
        """Ends the test that is running, if any, and begins the next, if any."""
        events = ""
        if self.running:
            wall, cpu = int((wall_clock() - self.wall) * 1e9), int((cpu_clock() - self.cpu) * 1e9)
            if self.ending:
                events = event("ending", *self.ending)
            events += f"{TOKEN}end\t{wall}\t{cpu}\n"
        if name is not None:
            events += f"{TOKEN}start\t{self.positions.pop(name)}\n"
        send(events)
        self.running, self.ending, self.subtest_count = name is not None, (), 0
        self.subtests.counts.clear()
        self.start_clocks()

    def start_clocks(self) -> None:
        self.wall, self.cpu = wall_clock(), cpu_clock()

    def conclude(self, *ending: str) -> None:
        """Takes a kind, a message, a file and a line. The first failure stands, and a later one
        is a teardown's, which `xfail` does not excuse."""
        if not self.ending or self.ending[0] == "skipped":
            self.ending = ending
        else:
            print(ending[1], file=sys.stderr)
            send(event("teardown", *ending))

    def subtest(self, name: str, *ending: str) -> None:
        self.subtest_count += 1
        if self.subtest_count <= self.MOST_SUBTESTS:
            send(event("subtest", self.subtests.unique(name), *ending))
        elif ending[0] not in ("passed", "skipped") and not self.ending:
            self.conclude(*ending)

    def close(self) -> None:
        for name in list(self.positions):
            self.advance(name)
            self.conclude("failed", "this test was listed, but is not found again under its name")
        self.advance(None)
        send(event("done"))


def is_needed(file: str, name: str, batch: Batch | None) -> bool:
    """Whether a file, whose tests are below `name`, is worth importing."""
    if batch:
        return file in batch.files
    return not ONLY or f"{ONLY}::".startswith(f"{name}::") or name.startswith(f"{ONLY}::")


def shown(file: str) -> str:
    inside = os.path.join(HOME, "")
    return file[len(inside) :] if file.startswith(inside) else file
