#!/usr/bin/env python3
"""Times a whole `cargo test`, from a one-line edit to the last result, on published crates.

    scripts/bench_crates.py               every crate, and then the parts below
    scripts/bench_crates.py bytes log     some of the crates
    scripts/bench_crates.py unedited      bytes' doctests, with nothing edited
    scripts/bench_crates.py rebuild       bytes' test binaries, after an edit
    scripts/bench_crates.py watching      log and bytes under `cargo verdicts watch`
    scripts/bench_crates.py many          200 and 2,000 doctests

Each round runs stock `cargo test`, `cargo test` after `init`, and `cargo verdicts run` on the
crate as published. Before each, a function at the end of src/lib.rs gets a new value to return.
A round counts only if all three ran as many tests, and gave each doctest the same name and result.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
import tomllib
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import bench
import compare

#: Chosen before any tuning. hashbrown is in edition 2024, and semver has hardly any doctests.
CRATES = {
    "base64": "0.23.1", "bytes": "1.12.2", "hashbrown": "0.17.2", "itertools": "0.16.0", "log": "0.4.35",
    "memchr": "2.8.4", "once_cell": "1.21.4", "regex-syntax": "0.8.12", "semver": "1.0.28", "smallvec": "1.16.8",
}
SCRATCH = bench.SCRATCH / "doctests"
#: All the crates share one target folder, so that each dependency is built once.
ENVIRONMENT = bench.ENVIRONMENT | {"CARGO_TARGET_DIR": str(SCRATCH / "target")}
EDITED = re.compile(r"(?<=pub fn edited\(\) -> u64 \{ )\d+")
DOCTEST = re.compile(r"^test (?:.*doctests::)?(.+ \(line \d+\)).*? \.\.\. (\w+)", re.MULTILINE)
STOCK = ["cargo", "test", "--no-fail-fast"]


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    #: Of the largest process.
    megabytes: float
    tests: int
    #: How often each name came with each of `ok`, `ignored` and `FAILED`.
    doctests: Counter[tuple[str, str]]


def run(command: list[str], directory: Path) -> Run:
    started = time.perf_counter()
    process = subprocess.Popen(command, cwd=directory, env=ENVIRONMENT, stdin=subprocess.DEVNULL,
                               stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert process.stdout
    output = process.stdout.read().decode(errors="replace")
    _, process.returncode, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    results = Counter((name, word if word in ("ok", "ignored") else "FAILED") for name, word in DOCTEST.findall(output))
    if not results:
        raise compare.CannotCompare(f"{' '.join(command)} ran no doctest in {directory}:\n{output[-3000:]}")
    return Run(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, bench.counted(output), results)


def edit(directory: Path) -> None:
    source = directory / "src/lib.rs"
    source.write_text(EDITED.sub(str(time.time_ns()), source.read_text()))


def prepare(name: str, cli: str) -> tuple[Path, Path]:
    """The crate as published, and a copy that `init` has converted."""
    original, converted = SCRATCH / f"{name}-{CRATES[name]}", SCRATCH / f"{name}-converted"
    if not (converted / ".complete").exists():
        SCRATCH.mkdir(parents=True, exist_ok=True)
        compare.fetch(f"{name}@{CRATES[name]}", SCRATCH)
        with (original / "src/lib.rs").open("a") as source:
            source.write("#[doc(hidden)]\npub fn edited() -> u64 { 0 }\n")
        shutil.rmtree(converted, ignore_errors=True)
        shutil.copytree(original, converted)
        # Or cargo would take the two for one package, in the folder that they share.
        manifest, version = converted / "Cargo.toml", f'version = "{CRATES[name]}'
        manifest.write_text(manifest.read_text().replace(version, version + "+converted", 1))
        # That spares `init` a second comparison, with all features.
        features = ["--features=default"] if "default" in tomllib.loads(manifest.read_text()).get("features", {}) else []
        started = time.perf_counter()
        init = subprocess.run([cli, "init", *features, "--path", bench.ROOT], cwd=converted, env=ENVIRONMENT,
                              capture_output=True, text=True)
        if init.returncode != 0:
            raise compare.CannotCompare(f"init failed for {name}:\n{init.stderr}")
        print(f"`init` on {name}: {time.perf_counter() - started:.0f} s", file=sys.stderr, flush=True)
        (converted / ".complete").touch()
    return original, converted


def race(name: str, cli: str, rounds: int) -> tuple[float, float]:
    """Prints the crate's row, and gives its two ratios."""
    original, converted = prepare(name, cli)
    sides = [(STOCK, original), (STOCK, converted), ([cli, "run"], original)]
    runs: list[list[Run]] = [[], [], []]
    # Only our sides have anything to warm up, and the last of them builds for the first.
    for command, directory in sides[1:]:
        run(command, directory)
    for _ in range(rounds):
        for (command, directory), of_side in zip(sides, runs):
            edit(directory)
            of_side.append(run(command, directory))
            stock, latest = runs[0][-1], of_side[-1]
            if (latest.tests, latest.doctests) != (stock.tests, stock.doctests):
                raise compare.CannotCompare(
                    f"{' '.join(command)} in {directory} ran {latest.tests} tests of {stock.tests}; only stock "
                    f"had {stock.doctests - latest.doctests}, and only it had {latest.doctests - stock.doctests}")
    seconds = [statistics.median(one.seconds for one in side) for side in runs]
    cpu = " / ".join(f"{statistics.median(one.cpu_seconds for one in side):.1f}" for side in runs)
    after_init, unconverted = seconds[0] / seconds[1], seconds[0] / seconds[2]
    print(f"| {name} | {runs[0][0].doctests.total()} | {seconds[0]:.2f} s | {seconds[1]:.2f} s, {after_init:.2f}x | "
          f"{seconds[2]:.2f} s, {unconverted:.2f}x | {cpu} |", flush=True)
    return after_init, unconverted


def unedited(cli: str) -> None:
    original, converted = prepare("bytes", cli)
    for title, command, directory in [
        ("cargo test --lib doctests::", ["cargo", "test", "--lib", "doctests::"], converted),
        ("cargo verdicts run --doc", [cli, "run", "--doc"], original),
    ]:
        runs = [run(command, directory) for _ in range(8)][1:]
        print(f"bytes, nothing edited, `{title}`: {statistics.median(one.seconds for one in runs):.2f} s, "
              f"{statistics.median(one.cpu_seconds for one in runs):.2f} s of CPU", flush=True)


def rebuild(cli: str) -> None:
    """bytes has thirteen test binaries, each of which links the harness."""
    original, converted = prepare("bytes", cli)
    build = ["cargo", "test", "--no-run"]
    debug = [f"--config=profile.dev.package.{name}.debug=true" for name in bench.PACKAGES]
    sides = [bench.Side(name, command, directory, None, partial(edit, directory), ENVIRONMENT) for name, command, directory in [
        ("libtest", build, original), ("after `init`", build, converted), ("with debug information", build + debug, converted),
    ]]
    bench.race("bytes, rebuilt after an edit", sides, 5)
    for side in sides:
        built = subprocess.run([*side.command, "--test=test_iter"], cwd=side.directory, env=ENVIRONMENT, capture_output=True, text=True)
        binary = side.directory / re.findall(r"Executable .* \((.*)\)", built.stderr)[0]
        print(f"a binary of two tests, {side.name}: {binary.stat().st_size / 1e6:.1f} MB", flush=True)


def watching(cli: str) -> None:
    """From a save to the line that ends its run."""
    for name in ("log", "bytes"):
        original, _ = prepare(name, cli)
        with subprocess.Popen([cli, "watch"], cwd=original, env=ENVIRONMENT, stdin=subprocess.DEVNULL,
                              stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as watch:
            assert watch.stderr
            seconds = []
            for _ in range(6):
                started = time.perf_counter()
                ended = next(line for line in watch.stderr if "waiting for a save" in line)
                seconds.append(time.perf_counter() - started)
                if "passed" not in ended:
                    break
                time.sleep(0.3)
                edit(original)
            watch.terminate()
            watch.communicate()
        if "passed" not in ended:
            sys.exit(f"{name} failed under `watch`")
        print(f"{name}, from a save to the last result under `watch`: {statistics.median(seconds[1:]):.2f} s", flush=True)


def many(cli: str) -> None:
    for count in (200, 2000):
        directory = SCRATCH / f"many-{count}"
        items = "".join(f"/// ```\n/// assert_eq!(many_{count}::f{n}(), {n});\n/// ```\npub fn f{n}() -> u32 {{ {n} }}\n"
                        for n in range(count))
        bench.write(directory / "Cargo.toml", f'[package]\nname = "many_{count}"\nedition = "2021"\n[workspace]\n')
        bench.write(directory / "src/lib.rs", items + "pub fn edited() -> u64 { 0 }\n")
        for cache in SCRATCH.glob(f"target/verdicts/doctests/{directory.name}-*"):
            shutil.rmtree(cache)
        for state in ("first run", "after an edit", "nothing edited"):
            if state == "after an edit":
                edit(directory)
            one = run([cli, "run"], directory)
            if one.doctests.total() != count or any(word != "ok" for _, word in one.doctests):
                sys.exit(f"not all of {count} doctests passed")
            print(f"{count} doctests, {state}: {one.seconds:.2f} s, {one.cpu_seconds:.2f} s of CPU, "
                  f"{one.megabytes:.0f} MB", flush=True)


def main() -> None:
    parts = {"unedited": unedited, "rebuild": rebuild, "watching": watching, "many": many}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=[*CRATES, *parts])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--cli", help="a cargo-verdicts that is built already")
    options = parser.parse_args()
    if unknown := set(options.names) - {*CRATES, *parts}:
        parser.error(f"{', '.join(sorted(unknown))}: choose from {', '.join([*CRATES, *parts])}")
    cli = options.cli or bench.installed_cli()
    if crates := [name for name in options.names if name in CRATES]:
        print("| Crate | Doctests | Stock | After `init` | `cargo verdicts run` | CPU seconds |\n|---|---|---|---|---|---|")
        ratios = []
        for name in crates:
            try:
                ratios.append(race(name, cli, options.rounds))
            except compare.CannotCompare as error:
                print(f"{name}: {error}", file=sys.stderr)
        if len(ratios) < len(crates):
            sys.exit("there is no mean, since not every crate could be timed")
        means = [f"{statistics.geometric_mean(side):.2f}x" for side in zip(*ratios)]
        print(f"| geometric mean | | | {' | '.join(means)} | |")
    for name in options.names:
        if name in parts:
            parts[name](cli)


if __name__ == "__main__":
    main()
