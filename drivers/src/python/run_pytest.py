"""Lists or runs the tests that pytest collects, as a plugin."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator
    from pathlib import Path
    from typing import Any

    from channel import MODE, OPTIONS, TARGET, Batch, Names, event, is_needed, send, shown

try:
    import pytest
except ModuleNotFoundError as absent:
    if absent.name != "pytest":
        raise
    send(event("missing", f"pytest is not installed for {sys.executable}"))
    sys.exit()

FOLDER = TARGET if os.path.isdir(TARGET) else os.path.dirname(TARGET)
NOT_TAGS = {"filterwarnings", "parametrize", "skip", "skipif", "usefixtures", "xfail"}


def name_of_file(path: Path) -> str:
    return os.path.splitext(os.path.relpath(path, FOLDER))[0].replace(os.sep, "::")


class Plugin:
    def __init__(self, batch: Batch | None) -> None:
        self.batch = batch
        self.stdout = sys.stdout
        self.names = Names()
        self.items: dict[int, str] = {}
        self.item: Any = None
        self.has_failed = False

    def name(self, node: Any) -> str:
        _, separator, rest = node.nodeid.partition("::")
        return self.names.unique(name_of_file(node.path) + separator + rest)

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: Any) -> None:
        # The driver's own workers take the place of pytest-xdist's.
        config.option.dist = "no"
        # The terminal reporter, which other plugins need, keeps the stdout that it finds now.
        sys.stdout = open(os.devnull, "w", encoding="utf-8")

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        sys.stdout = self.stdout

    def pytest_internalerror(self, excrepr: Any) -> None:
        print(excrepr, file=sys.stderr)

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        needed = is_needed(str(collection_path), name_of_file(collection_path), self.batch)
        is_test_file = collection_path.is_file() and collection_path.name != "__init__.py"
        return True if is_test_file and not needed else None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if report.passed:
            return
        name = self.name(collector)
        self.has_failed |= report.failed
        if not self.batch:
            send(event("test", name, shown(str(collector.path)), "1"))
        elif name in self.batch.positions:
            self.batch.advance(name)
            self.batch.conclude(*ending(report, "compile"))
            self.batch.advance(None)

    def pytest_itemcollected(self, item: Any) -> None:
        self.items[id(item)] = self.name(item)

    def pytest_collection_finish(self, session: Any) -> None:
        for item in session.items:
            if id(item) not in self.items:
                self.pytest_itemcollected(item)
        if self.batch:
            wanted = self.batch.positions
            session.items[:] = [item for item in session.items if self.items[id(item)] in wanted]
            return
        for item in session.items:
            tags = sorted({mark.name for mark in item.iter_markers()} - NOT_TAGS)
            marks = [field for tag in tags for field in ("tag", tag)]
            line = str((item.location[1] or 0) + 1)
            send(event("test", self.items[id(item)], shown(str(item.path)), line, *marks))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, None]:
        assert self.batch
        self.item = item
        self.batch.advance(self.items[id(item)])
        stop = (yield).excinfo
        if stop:
            self.has_failed = True
            self.batch.conclude("failed", f"pytest was stopped: {stop[1]!r}")

    def pytest_runtest_logreport(self, report: Any) -> None:
        assert self.batch
        self.has_failed |= report.failed
        if hasattr(report, "context") and hasattr(report, "_sub_test_description"):
            self.batch.subtest(report._sub_test_description(), *ending(report, "failed"))
        elif hasattr(report, "wasxfail") and report.when == "teardown":
            # pytest lets the marker cover this too, but it is about the test.
            self.batch.conclude("setup", report.longreprtext)
        elif hasattr(report, "wasxfail"):
            if report.skipped or not self.may_pass():
                send(event("xfail", report.wasxfail))
            if report.skipped:
                self.batch.conclude("failed", report.longreprtext)
        elif report.failed and report.longreprtext.startswith("[XPASS(strict)]"):
            send(event("xfail", report.longreprtext.partition(" ")[2]))
        elif report.failed or report.skipped:
            for title, text in report.sections if report.failed else ():
                print(f"{title}:\n{text}")
            self.batch.conclude(*ending(report, "failed" if report.when == "call" else "setup"))

    def may_pass(self) -> bool:
        return any(mark.kwargs.get("strict") is False for mark in self.item.iter_markers("xfail"))


def ending(report: Any, kind: str) -> tuple[str, ...]:
    if report.passed:
        return ("passed",)
    if report.skipped:
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
        return "skipped", reason.replace("Skipped: ", "", 1)
    crash = getattr(report.longrepr, "reprcrash", None)
    place = (shown(str(crash.path)), str(crash.lineno)) if crash else ()
    return (kind, report.longreprtext, *place)


def main() -> int:
    batch = None if MODE == "list" else Batch()
    plugin = Plugin(batch)
    arguments = [TARGET, *OPTIONS, "--capture=no", "--color=no"]
    # An `-x` in the project's configuration would cut the list short.
    arguments += ["--continue-on-collection-errors", "--maxfail=0"]
    code = pytest.main(arguments + ([] if batch else ["--collect-only"]), plugins=[plugin])
    if code == pytest.ExitCode.NO_TESTS_COLLECTED:
        code = 0
    if batch and batch.running:
        # Tests that pytest did not get to, as after `pytest.exit`, are offered again.
        batch.positions.clear()
    elif code > pytest.ExitCode.TESTS_FAILED:
        return code
    if batch:
        batch.close()
    return 0 if plugin.has_failed else code


sys.exit(main())
