#!/usr/bin/env python3
"""Runs cargo-mutants on a sample of regex-syntax's mutants, with libtest, nextest and verdicts.

Prints the seconds that cargo-mutants spent testing and building, over the mutants that build and
that hang under no side. Fails unless the sides of a group leave the same mutants alive.
Needs cargo-mutants and cargo-nextest.
"""

import argparse
import json
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import bench
import bench_crates

CRATE = "regex-syntax"
SAMPLE = ["--shard=0/60", "--sharding=round-robin", "--no-shuffle"]


@dataclass(frozen=True)
class Mutant:
    result: str
    #: For each of the phases `Build` and `Test`.
    seconds: dict[str, float]


def with_doctests_last(converted: Path) -> Path:
    """A copy that follows the manual's recipe."""
    copy = converted.with_name(f"{CRATE}-mutated")
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(converted, copy)
    library, manifest = copy / "src/lib.rs", copy / "Cargo.toml"
    library.write_text(library.read_text().replace("doctests = true", ""))
    bench.write(copy / "tests/zz_doctests.rs", bench.SET_UP.replace("main!()", "main!(doctests = true)"))
    target = '[[test]]\nname = "zz_doctests"\nharness = false\n'
    manifest.write_text(manifest.read_text().replace("+converted", "+mutated") + target)
    return copy


def mutate(directory: Path, options: list[str]) -> dict[str, Mutant]:
    """Each side starts with no history, as it does in the copy that cargo-mutants usually makes."""
    shutil.rmtree(bench_crates.SCRATCH / "target/verdicts/history", ignore_errors=True)
    output = bench_crates.SCRATCH / "mutants"
    command = ["cargo", "mutants", "--in-place", "--timeout=15", "--output", str(output), *SAMPLE, *options]
    variables = bench_crates.ENVIRONMENT | {"VERDICTS_FAIL_FAST": "1"}
    run = subprocess.run(command, cwd=directory, env=variables, capture_output=True, text=True)
    # 2 and 3 say that mutants survived, or hung.
    if run.returncode not in (0, 2, 3):
        sys.exit(f"{' '.join(command)} failed:\n{run.stdout[-3000:]}{run.stderr[-3000:]}")
    outcomes = json.loads((output / "mutants.out/outcomes.json").read_text())["outcomes"]
    return {
        outcome["scenario"]["Mutant"]["name"]:
            Mutant(outcome["summary"], {phase["phase"]: phase["duration"] for phase in outcome["phase_results"]})
        for outcome in outcomes if outcome["scenario"] != "Baseline"
    }


def race(title: str, sides: dict[str, tuple[Path, list[str]]]) -> None:
    runs = {name: mutate(*side) for name, side in sides.items()}
    alive = {name: {key for key, mutant in run.items() if mutant.result == "MissedMutant"} for name, run in runs.items()}
    if any(missed != alive["verdicts"] for missed in alive.values()):
        sys.exit(f"the sides leave different mutants alive: {alive}")
    timed = [key for key in runs["verdicts"] if all(run[key].result.endswith("Mutant") for run in runs.values())]
    print(f"{title}: {len(timed)} mutants timed of {len(runs['verdicts'])}, {len(alive['verdicts'])} alive")
    for name, run in runs.items():
        testing, building = (sum(run[key].seconds[phase] for key in timed) for phase in ("Test", "Build"))
        hung = sum(mutant.result == "Timeout" for mutant in run.values())
        print(f"| {name} | {testing:.1f} s testing | {building:.1f} s building | {hung} hung |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cli", help="a cargo-verdicts that is built already")
    original, converted = bench_crates.prepare(CRATE, parser.parse_args().cli or bench.installed_cli())
    tests = ["--cargo-arg=--tests"]
    race("without doctests", {
        "verdicts": (converted, tests),
        "libtest": (original, tests),
        "nextest": (original, [*tests, "--test-tool=nextest"]),
    })
    race("with doctests", {"verdicts": (with_doctests_last(converted), []), "libtest": (original, [])})


if __name__ == "__main__":
    main()
