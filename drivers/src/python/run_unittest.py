"""Lists or runs the tests that unittest discovers."""

from __future__ import annotations

import os
import sys
import unittest
import warnings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from channel import MODE, OPTIONS, TARGET, Batch, Names, event, is_needed, send, shown

PATTERN, TOP_LEVEL = OPTIONS
FIXTURE_FRAMES = {"_callSetUp", "_callTearDown", "_callCleanup"}


class Loader(unittest.TestLoader):
    """Names each test after the file that it was found in, and imports only the wanted files."""

    def __init__(self, batch: Batch | None) -> None:
        super().__init__()
        self.batch = batch
        self.origins: dict[int, tuple[Any, str, str]] = {}

    def _find_test_path(self, path: str, *rest: Any, **named: Any) -> tuple[Any, bool]:
        is_package = os.path.isdir(path)
        if is_package and not os.path.isdir(TARGET):
            # Its `load_tests` would add tests from other files than the one.
            return None, path == os.path.dirname(TARGET)
        base: Any = super()
        module = base._get_name_from_path(path)
        if not (is_package or is_needed(path, module.replace(".", "::"), self.batch)):
            return None, False
        tests, descend = base._find_test_path(path, *rest, **named)
        if tests is not None:
            file = os.path.join(path, "__init__.py") if is_package else path
            for test in flatten(tests):
                self.origins.setdefault(id(test), (test, module, file))
        return tests, descend

    def find(self) -> Iterator[tuple[str, Any, str]]:
        """Each test's name, the test, and its file."""
        folder, pattern = (TARGET, PATTERN) if os.path.isdir(TARGET) else os.path.split(TARGET)
        names = Names()
        for test in flatten(self.discover(folder, pattern, TOP_LEVEL or folder)):
            _, module, file = self.origins.get(id(test), (test, "", TARGET))
            name = test.id()
            if type(test).__module__ == "unittest.loader":
                name = module or name
            elif module and not name.startswith(module + "."):
                name = f"{module}.{name}"
            yield names.unique(name.replace(".", "::")), test, file


def flatten(tests: Any) -> Iterator[Any]:
    for test in tests:
        if isinstance(test, unittest.BaseTestSuite):
            yield from flatten(test)
        else:
            yield test


class Result(unittest.TestResult):
    def __init__(self, batch: Batch) -> None:
        super().__init__()
        self.batch = batch
        self.upcoming: str | None = None
        self.has_run = True
        # The ending of tests that the set-up of their class or module keeps from running.
        self.blocked: tuple[str, ...] = ()

    def advance(self) -> None:
        if not self.has_run and not self.batch.ending:
            self.batch.conclude(*self.blocked or ("failed", "unittest gave no result"))
        self.batch.advance(self.upcoming)
        self.upcoming, self.has_run = None, self.upcoming is None

    def startTest(self, test: Any) -> None:
        self.has_run, self.blocked = True, ()
        self.batch.start_clocks()

    def describe(self, kind: str, test: Any, error: Any) -> tuple[str, ...]:
        trace, file, line = error[2], "", 0
        while trace is not None:
            frame = trace.tb_frame
            if "__unittest" not in frame.f_globals:
                file, line = frame.f_code.co_filename, trace.tb_lineno
            elif frame.f_code.co_name in FIXTURE_FRAMES and not file:
                kind = "setup"
            trace = trace.tb_next
        base: Any = super()
        return kind, base._exc_info_to_string(error, test).rstrip(), shown(file), str(line)

    def conclude(self, test: Any, *ending: str) -> None:
        if not self.has_run and test.id().startswith("setUp"):
            self.blocked = ending
        self.batch.conclude(*ending)

    def addError(self, test: Any, err: Any) -> None:
        if type(test).__module__ == "unittest.loader":
            self.conclude(test, "compile", str(err[1]).rstrip())
        else:
            kind = "failed" if isinstance(test, unittest.TestCase) else "setup"
            self.conclude(test, *self.describe(kind, test, err))

    addFailure = addError

    def addSkip(self, test: Any, reason: str) -> None:
        if hasattr(test, "_subDescription"):
            self.batch.subtest(test._subDescription(), "skipped", str(reason))
        else:
            self.conclude(test, "skipped", str(reason))

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        ending = ("passed",) if err is None else self.describe("failed", test, err)
        self.batch.subtest(subtest._subDescription(), *ending)

    def addExpectedFailure(self, test: Any, err: Any) -> None:
        send(event("xfail"))
        self.conclude(test, "failed", *self.describe("failed", test, err)[1:])

    def addUnexpectedSuccess(self, test: Any) -> None:
        send(event("xfail"))


class Suite(unittest.TestSuite):
    """Moves on to a test after the tear-downs of the one before, and before its own set-ups."""

    _cleanup = False

    def __init__(self, tests: list[tuple[str, Any]], result: Result) -> None:
        super().__init__()
        self.named, self.result = tests, result

    def __iter__(self) -> Iterator[Any]:
        while self.named:
            self.result.upcoming, test = self.named.pop()
            yield test

    def _handleModuleTearDown(self, result: Result) -> None:
        base: Any = super()
        base._handleModuleTearDown(result)
        result.advance()

    def _handleClassSetUp(self, test: Any, result: Result) -> None:
        if result.upcoming is not None:
            result.advance()
        base: Any = super()
        base._handleClassSetUp(test, result)


def list_tests() -> None:
    events = []
    for name, test, file in Loader(None).find():
        method = getattr(test, getattr(test, "_testMethodName", ""), None)
        code = getattr(getattr(method, "__wrapped__", method), "__code__", None)
        line = code.co_firstlineno if code and code.co_filename == file else 1
        marks: tuple[str, ...] = ()
        for owner in (method, test):
            if getattr(owner, "__unittest_skip__", False):
                marks += ("skip", str(getattr(owner, "__unittest_skip_why__", "")))
            if getattr(owner, "__unittest_expecting_failure__", False):
                marks += ("xfail", "")
        events.append(event("test", name, shown(file), str(line), *marks))
    send("".join(events))


def run_batches() -> None:
    while (batch := Batch()).positions:
        found = Loader(batch).find()
        tests = [(name, test) for name, test, _ in found if name in batch.positions]
        tests.reverse()
        result = Result(batch)
        with warnings.catch_warnings():
            if not sys.warnoptions:
                warnings.simplefilter("default")
            Suite(tests, result).run(result)
        batch.close()


if MODE == "list":
    list_tests()
else:
    run_batches()
