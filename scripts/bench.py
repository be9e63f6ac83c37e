#!/usr/bin/env python3
"""Builds the same suites for verdicts and its peers, and prints ratios from interleaved runs.

    scripts/bench.py            the comparison with peers: running, habits, large, building, crates and workspace
    scripts/bench.py running    one part of that
    scripts/bench.py wide       each feature at 10, 1,000 and 100,000 tests

Everything is built in the dev profile, in a scratch folder that is kept for the next time.
A run counts only if its own summary says that it ran every test. Needs cargo-nextest.
"""

import argparse
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import compare

ROOT = Path(__file__).resolve().parent.parent
SCRATCH = Path(tempfile.gettempdir()) / "verdicts-bench"
SET_UP = "#[macro_use(test, test_case)]\nextern crate verdicts as core;\nverdicts::main!();\n"
PACKAGES = ["verdicts", "verdicts-core", "verdicts-drivers", "verdicts-runner"]
PUBLISHED = ["heck", "regex-syntax", "semver", "slab", "strsim"]
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if not name.startswith(("VERDICTS_", "CARGO_PROFILE_"))},
    "RUST_BACKTRACE": "0",
}
COUNTS = re.compile(r"(\d+) passed; (\d+) failed|(\d+) tests? run:|^(\d+) tests?, \d+ benchmark|^1\.\.(\d+)$|"
                    r'"passed": ?(\d+), ?"failed": ?(\d+)', re.MULTILINE)


def dependency(debug: bool) -> str:
    """This checkout, built as cargo builds a published crate. `init` turns `debug` off."""
    settings = f"{{ incremental = false, debug = {str(debug).lower()} }}"
    profile = "".join(f"{name} = {settings}\n" for name in PACKAGES)
    return f"verdicts = {{ path = '{ROOT / 'harness'}' }}\n[profile.dev.package]\n{profile}"


VERDICTS = dependency(debug=False)


def counted(output: str) -> int:
    """How many tests a run's summaries account for."""
    return sum(int(number) for match in COUNTS.findall(output) for number in match if number)


def write(file: Path, text: str) -> None:
    """Leaves a file that has not changed alone, so that it is not built again."""
    file.parent.mkdir(parents=True, exist_ok=True)
    if not file.exists() or file.read_text() != text:
        file.write_text(text)


@dataclass
class Side:
    """One way of doing a row's work."""

    name: str
    command: list[str]
    directory: Path
    #: How many tests its output must account for; None for a build.
    tests: int | None
    before: Callable[[], object] = lambda: None
    variables: dict[str, str] = field(default_factory=dict)
    seconds: list[float] = field(default_factory=list)
    megabytes: float = 0.0

    def run(self) -> None:
        self.before()
        started = time.perf_counter()
        process = subprocess.Popen(self.command, cwd=self.directory, env=ENVIRONMENT | self.variables,
                                   stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        self.seconds.append(time.perf_counter() - started)
        process.returncode = status
        self.megabytes = usage.ru_maxrss / 1024
        text = output.decode(errors="replace")
        if status != 0 if self.tests is None else counted(text) != self.tests:
            sys.exit(f"{' '.join(self.command)} accounted for {counted(text)} tests of {self.tests}:\n{text[-3000:]}")


def race(title: str, sides: list[Side], rounds: int) -> None:
    """Runs the sides in turn, and gives each one's time as a multiple of the first's in that round."""
    for _ in range(rounds + 1):
        for side in sides:
            side.run()
    ours = sides[0].seconds[1:]
    cells = [f"{sides[0].name} {statistics.median(ours) * 1000:.1f} ms"]
    for peer in sides[1:]:
        ratios = [theirs / own for theirs, own in zip(peer.seconds[1:], ours)]
        low, median, high = statistics.quantiles(ratios, n=4, method="inclusive")
        cells.append(f"{peer.name} {statistics.median(peer.seconds[1:]) * 1000:.1f} ms: "
                     f"{median:.2f}x ({low:.2f} to {high:.2f})")
    print(f"| {title} | {' | '.join(cells)} |", flush=True)


def modules(count: int, test: Callable[[int], str], header: str = "") -> str:
    """`count` tests, a hundred to a module."""
    return "".join(
        f"mod m{first // 100} {{\n{header}" + "".join(test(n) + "\n" for n in range(first, min(first + 100, count))) + "}\n"
        for first in range(0, count, 100)
    )


class Crate:
    """A package with one test target."""

    def __init__(self, name: str, dependency: str, source: str, harness: bool = False, shared: bool = True) -> None:
        self.directory = SCRATCH / name
        self.target = SCRATCH / "target" if shared else self.directory / "target"
        self.source = self.directory / "suite.rs"
        manifest = (f'[package]\nname = "{name}"\nedition = "2024"\n[workspace]\n[dev-dependencies]\n{dependency}\n'
                    f'[[test]]\nname = "suite"\npath = "suite.rs"\nharness = {str(harness).lower()}\n')
        config = f"[build]\ntarget-dir = '{self.target}'\n"
        for path, text in [("Cargo.toml", manifest), ("suite.rs", source), (".cargo/config.toml", config)]:
            write(self.directory / path, text)

    def side(self, name: str, tests: int, *arguments: str) -> Side:
        return Side(name, [executables(self.directory)[0], *arguments], self.directory, tests)

    def nextest(self, tests: int, name: str = "nextest") -> Side:
        return nextest(name, self.directory, tests)

    def build(self, name: str, before: Callable[[], object]) -> Side:
        subprocess.run(["cargo", "fetch", "-q"], cwd=self.directory, check=True)
        return Side(name, ["cargo", "test", "--no-run", "--offline"], self.directory, None, before)

    def clean(self) -> None:
        shutil.rmtree(self.target, ignore_errors=True)

    def edit(self) -> None:
        self.source.write_text(re.sub(r"black_box\(\d+", f"black_box({time.time_ns() % 10**9}", self.source.read_text(), count=1))


def executables(directory: Path, *selection: str) -> list[str]:
    command = ["cargo", "test", "--no-run", "--message-format=json-render-diagnostics", "-q", *selection]
    built = subprocess.run(command, cwd=directory, env=ENVIRONMENT, check=True, stdout=subprocess.PIPE, text=True)
    messages = map(json.loads, built.stdout.splitlines())
    return [message["executable"] for message in messages if message.get("executable") and message["profile"]["test"]]


def nextest(name: str, directory: Path, tests: int, *selection: str) -> Side:
    """Given its metadata beforehand, so that like the other sides it spends no time in cargo."""
    # A failed test's output has a summary of its own, which would be counted.
    command = ["cargo-nextest", "nextest", "run", "--no-fail-fast", "--failure-output=never"]
    listing = ["cargo", "nextest", "list", "--list-type=binaries-only", "--message-format=json", *selection]
    for flag, source in [("binaries", listing), ("cargo", ["cargo", "metadata", "--format-version=1"])]:
        file = SCRATCH / f"{directory.name}-{flag}.json"
        file.write_bytes(subprocess.run(source, cwd=directory, env=ENVIRONMENT, check=True, capture_output=True).stdout)
        command += [f"--{flag}-metadata", str(file)]
    return Side(name, command, directory, tests)


def pair(name: str, source: str) -> tuple[Crate, Crate]:
    """The same tests under verdicts and under libtest."""
    return Crate(f"{name}_verdicts", VERDICTS, SET_UP + source), Crate(f"{name}_libtest", "", source, harness=True)


def empty(number: int) -> str:
    return f"#[test] fn t{number}() {{}}"


def sleeper(name: str, milliseconds: int) -> str:
    return f"#[test] fn {name}() {{ std::thread::sleep(std::time::Duration::from_millis({milliseconds})) }}"


def running(rounds: int) -> None:
    ours, stock = pair("empty_10000", modules(10_000, empty))
    trials = "".join(f'("m{n // 100}::t{n}", m{n // 100}::t{n}),' for n in range(10_000))
    mimic = Crate("empty_mimic", 'libtest-mimic = "0.8"', modules(10_000, lambda n: f"pub fn t{n}() {{}}") + f"""
        static TESTS: &[(&str, fn())] = &[{trials}];
        fn main() {{
            let trial = |&(name, test): &(&str, fn())| libtest_mimic::Trial::test(name, move || Ok(test()));
            libtest_mimic::run(&libtest_mimic::Arguments::from_args(), TESTS.iter().map(trial).collect()).exit()
        }}""")
    race("10,000 empty tests", [ours.side("verdicts", 10_000), stock.side("libtest", 10_000),
                                ours.side("without history", 10_000, "--no-record", "--history-dir=none")], rounds)
    race("the same, `--isolation worker`", [ours.side("verdicts", 10_000, "--isolation=worker"), stock.side("libtest", 10_000)], rounds)
    race("the same, `--main-thread`", [ours.side("verdicts", 10_000, "--main-thread"), mimic.side("libtest-mimic", 10_000)], rounds)
    one = ("--exact", "m50::t5000", "--nocapture")
    race("one of them, `--exact --nocapture`", [ours.side("verdicts", 1, *one), stock.side("libtest", 1, *one),
                                                ours.side("without history", 1, *one, "--no-record")], 5 * rounds)
    race("`--list`", [ours.side("verdicts", 10_000, "--list"), stock.side("libtest", 10_000, "--list")], 5 * rounds)

    ours, stock = pair("empty_1000", modules(1000, empty))
    race("1,000 empty tests, `--isolation process`", [ours.side("verdicts", 1000, "--isolation=process"), stock.nextest(1000)], rounds // 3 + 1)
    race("the same, both run by nextest", [ours.nextest(1000, "verdicts"), stock.nextest(1000, "libtest")], rounds // 3 + 1)

    cores = os.cpu_count() or 1
    ours, stock = pair("uneven", modules(100 * (cores - 1), lambda n: sleeper(f"t{n}", 20)) + sleeper("z", 2000))
    count = 100 * (cores - 1) + 1
    race("tests of 20 ms, and last by name one of 2 s", [ours.side("verdicts", count), stock.side("libtest", count), stock.nextest(count)], 2)


def habits(rounds: int) -> None:
    """What real suites do that a harness with worker processes is apt to make slow."""
    costly = """static DATA: std::sync::LazyLock<u64> = std::sync::LazyLock::new(|| {
        unsafe { std::env::set_var("READY", "1") };
        (0..30_000_000).map(std::hint::black_box).sum()
    });"""
    say = 'for line in 0..10_000 { eprintln!("line {line} of a test that has much to say") }'
    for title, name, count, preamble, body, variables in [
        ("ten empty tests", "small", 10, "", "", {}),
        ("200 tests that share a costly `LazyLock`", "lazy", 200, costly, "assert!(*crate::DATA > 0)", {}),
        ("300 failures with backtraces", "failing", 300, "", "panic!()", {"RUST_BACKTRACE": "1"}),
        ("a million `eprintln!`s in 100 tests", "printing", 100, "", say, {}),
    ]:
        both = pair(name, preamble + modules(count, lambda n: f"#[test] fn t{n}() {{ {body} }}"))
        sides = [replace(crate.side(label, count), variables=variables) for label, crate in zip(["verdicts", "libtest"], both)]
        race(title, sides, rounds * (1 if body else 5))


def large(rounds: int) -> None:
    """A binary of 400 MB, half of it loaded and half not, as debug information is not; and 64 threads."""
    ballast = """std::arch::global_asm!(".pushsection .rodata.ballast,\\"aR\\"", ".fill 200000000, 1, 7", ".popsection",
        ".pushsection .debug_ballast", ".fill 200000000, 1, 7", ".popsection");"""
    ours, stock = pair("large", ballast + modules(100, lambda n: empty(n) if n else "#[test] fn t0() { panic!() }"))
    sides = [replace(crate.side(name, 100), variables={"RUST_BACKTRACE": "1"}) for name, crate in [("verdicts", ours), ("libtest", stock)]]
    race(f"100 tests, one failing, in {Path(sides[0].command[0]).stat().st_size / 1e6:.0f} MB", sides, rounds)
    race("the same, `--isolation process`", [ours.side("verdicts", 100, "--isolation=process"), stock.nextest(100)], rounds // 3 + 1)
    run = [installed_cli(), "run"]
    race("the same through cargo", [
        Side("cargo test", ["cargo", "test"], stock.directory, 100),
        Side("after `init`", ["cargo", "test"], ours.directory, 100),
        Side("cargo verdicts run", run, stock.directory, 100),
        Side("after `init`", run, ours.directory, 100),
        Side("with `--changed`", [*run, "--changed"], ours.directory, 100),
    ], rounds // 2)
    for title, name, count, test in [
        ("10,000 empty tests", "empty_10000", 10_000, empty),
        ("2,000 tests that sleep 10 ms", "sleeping", 2000, lambda n: sleeper(f"t{n}", 10)),
    ]:
        ours, stock = pair(name, modules(count, test))
        threads = "--test-threads=64"
        race(f"{title}, on 64 threads", [ours.side("verdicts", count, threads), stock.side("libtest", count, threads)], rounds)


def building(rounds: int) -> None:
    def test(number: int) -> str:
        return f"#[test] fn t{number}() {{ assert!(std::hint::black_box({number}u64) < u64::MAX); }}"

    crates = {
        "verdicts": Crate("build_verdicts", dependency(debug=False), SET_UP + modules(1000, test), shared=False),
        "with debug information": Crate("build_debug", dependency(debug=True), SET_UP + modules(1000, test), shared=False),
        "libtest": Crate("build_libtest", "", modules(1000, test), harness=True, shared=False),
        "test-r": Crate("build_test_r", 'test-r = "3"', "test_r::enable!();\n" + modules(1000, test, "use test_r::test;\n"), shared=False),
    }
    race("cold build of 1,000 tests", [crate.build(name, crate.clean) for name, crate in crates.items()], 2)
    race("rebuild after a one-line edit", [crate.build(name, crate.edit) for name, crate in crates.items()], rounds)


def installed_cli() -> str:
    """Built as `cargo install` builds it."""
    command = ["cargo", "build", "-q", "--release", "-p", "cargo-verdicts", "--target-dir", str(SCRATCH / "cli")]
    subprocess.run(command, cwd=ROOT, check=True)
    return str(SCRATCH / "cli/release/cargo-verdicts")


def crates(rounds: int) -> None:
    """Published crates' own tests, without doctests, which nextest does not run."""
    cli = installed_cli()
    for name in PUBLISHED:
        original, converted = SCRATCH / f"{name}-original", SCRATCH / name
        if not converted.exists():
            compare.fetch(name, SCRATCH).rename(original)
            shutil.copytree(original, converted)
            subprocess.run([cli, "init", "--path", ROOT], cwd=converted, check=True, capture_output=True)
        sides = []
        for label, directory, flags in [("verdicts", converted, "--exclude doctests:"), ("libtest", original, "")]:
            script = "; ".join(f"'{program}' {flags}" for program in executables(directory, "--tests"))
            sides.append(Side(label, ["sh", "-c", script], directory, None))
        count = counted(subprocess.run(sides[1].command, cwd=original, capture_output=True, text=True).stdout)
        for side in sides:
            side.tests = count
        race(f"{name}, {count} tests", [*sides, nextest("nextest", original, count, "--tests")], rounds)
        race("the same through cargo", [
            Side("cargo verdicts run", [cli, "run", "--tests", "--", "--exclude", "doctests:"], converted, count),
            Side("cargo test", ["cargo", "test", "--tests"], original, count),
            Side("cargo nextest run", ["cargo", "nextest", "run", "--tests"], original, count),
        ], rounds // 2)


def workspace() -> None:
    """Twenty binaries whose tests sleep for known times, so that the lower bound is exact."""
    generator, directory, workers = random.Random(7), SCRATCH / "workspace", 4
    manifest = f'[package]\nname = "twenty"\nedition = "2024"\n[workspace]\n[dev-dependencies]\n{VERDICTS}\n'
    times: list[int] = []
    for number in range(20):
        own = [min(2000, int(generator.lognormvariate(2.3, 1.7))) for _ in range(generator.choice([3, 8, 15, 40]))]
        times += own
        manifest += f'[[test]]\nname = "t{number}"\nharness = false\n'
        write(directory / f"tests/t{number}.rs", SET_UP + modules(len(own), lambda n: sleeper(f"t{n}", own[n])))
    write(directory / "Cargo.toml", manifest)
    threads = f"--test-threads={workers}"
    race(f"twenty binaries on {workers} workers, at best {max(sum(times) / workers, max(times)):.0f} ms", [
        Side("cargo verdicts run", [installed_cli(), "run", "--", threads], directory, len(times)),
        Side("cargo test", ["cargo", "test", "--", threads], directory, len(times)),
        Side("cargo nextest run", ["cargo", "nextest", "run", threads], directory, len(times)),
    ], 2)


def wide() -> None:
    """Time, and the peak memory of the largest process, as the number of tests grows."""
    lines = 'for line in 0..100 { println!("line {line} of a test that has much to say"); }'
    setup = "#[verdicts::setup] fn open() -> u32 { 1 } #[verdicts::teardown] fn close(_: u32) {}\n"
    subtests = "#[test] fn t(cx: &verdicts::Context) {{ for n in 0..{} {{ cx.subtest(&n.to_string(), || true); }} }}"
    generated = ("#[verdicts::suite] fn made() -> verdicts::drivers::Generated {{ (0..{}).fold("
                 "verdicts::drivers::Generated::new(), |all, n| all.test(n.to_string(), |_| true)) }}")
    sizes = [10, 1000, 100_000]
    print("| Work | " + " | ".join(f"{size:,} tests" for size in sizes) + " |")
    suites: dict[str, Callable[[int], str]] = {
        "empty": lambda size: modules(size, empty),
        "printing": lambda size: f"fn say() {{ {lines} }}" + modules(size, lambda n: f"#[test] fn t{n}() {{ crate::say() }}"),
        "failing": lambda size: modules(size, lambda n: f"#[test] fn t{n}() {{ panic!() }}" if n % 10 == 0 else empty(n)),
        "fixtures": lambda size: setup + modules(size, lambda n: f"#[test] fn t{n}(_: &u32) {{}}"),
        "subtests": subtests.format,
        "generated": generated.format,
    }
    rows: list[tuple[str, Callable[[int], list[str]]]] = [(suite, lambda _: []) for suite in suites]
    for flag in ["--format=json", "--format=tap", f"--xml={SCRATCH}/report.xml", "--test-threads=64", "--test-threads=1"]:
        rows.append(("empty", lambda _, flag=flag: [flag]))  # type: ignore[misc]
    rows.append(("empty", lambda size: [f"--exclude=m{n}:none*" for n in range(size // 10)]))
    for suite, arguments in rows:
        cells = []
        for size in sizes:
            crate = Crate(f"wide_{suite}_{size}", VERDICTS, SET_UP + suites[suite](size))
            side = crate.side(suite, 1 if suite == "subtests" else size, *arguments(size))
            for _ in range(3):
                side.run()
            cells.append(f"{statistics.median(side.seconds) * 1000:.0f} ms")
        # A child's peak starts at this script's own size, so only the largest run's means anything.
        cells[-1] += f", {side.megabytes:.0f} MB"
        print(f"| {suite} {' '.join(arguments(10)).replace(str(SCRATCH), '.')} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["running", "habits", "large", "building", "crates", "workspace"])
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    parts: dict[str, Callable[[], None]] = {
        "running": lambda: running(options.rounds),
        "habits": lambda: habits(options.rounds),
        "large": lambda: large(options.rounds),
        "building": lambda: building(options.rounds),
        "crates": lambda: crates(options.rounds),
        "workspace": workspace,
        "wide": wide,
    }
    SCRATCH.mkdir(exist_ok=True)
    for part in options.parts:
        parts.get(part, parser.print_help)()


if __name__ == "__main__":
    main()
