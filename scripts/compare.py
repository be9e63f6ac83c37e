#!/usr/bin/env python3
"""Checks that a published crate's tests give the same results under verdicts as under libtest.

The crate is copied to a scratch folder, tested, set up by this checkout's `cargo verdicts init`,
and tested again by one `cargo test -- --xml report.xml`. Doctests count unless targets are chosen.
Exits 0 if every name and result agrees, the report holds them all and no warning is new; 1 if not,
or if there is no test; and 2 if the comparison could not be made.

    scripts/compare.py smallvec@1 --lib
    scripts/compare.py regex-syntax@0.8.5
    scripts/compare.py tokio-stream --test stream_stream_map
"""

import argparse
import getpass
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

CHECKOUT = Path(__file__).resolve().parent.parent
DOCTESTS = "doctests::"
REPORT = "report.xml"
NAMED_KINDS = ("bin", "test", "bench", "example")
GROUPS = ("lib", "bins", "tests", "benches", "examples", "all-targets")
# Variables that would make either harness select or print something else.
STEERING = ("RUST_TEST_", "CARGO_TERM_", "VERDICTS_")

# How often each (name, result) occurred: a macro can give several doctests one name.
Results = Counter[tuple[str, str]]


class CannotCompare(Exception):
    """Something other than a test went wrong."""


@dataclass(frozen=True)
class Target:
    kind: str
    name: str

    @property
    def options(self) -> list[str]:
        return ["--lib"] if self.kind == "lib" else [f"--{self.kind}", self.name]


@dataclass(frozen=True)
class Run:
    results: Results
    process: subprocess.CompletedProcess[str]


def cargo(folder: Path, *arguments: str, check: bool = True) -> subprocess.CompletedProcess[str]:
    variables = {name: value for name, value in os.environ.items() if not name.startswith(STEERING)}
    process = subprocess.run(
        [os.environ.get("CARGO", "cargo"), "--color=never", *arguments],
        cwd=folder,
        env=variables | {"PWD": str(folder)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if check and process.returncode != 0:
        raise CannotCompare(f"`cargo {' '.join(arguments)}` failed:\n{process.stderr}")
    return process


def json_lines(text: str) -> Iterator[dict[str, Any]]:
    # Not splitlines(), which also splits at characters that JSON leaves unescaped.
    return (json.loads(line) for line in text.split("\n") if line.startswith("{"))


def fetch(crate: str, scratch: Path) -> Path:
    """Has cargo download and unpack the crate, and gives a fresh copy."""
    description = cargo(scratch, "info", crate).stdout
    version = re.search(r"(?m)^version: (\S+)", description)
    if version is None:
        raise CannotCompare(f"`cargo info` gave no version:\n{description}")
    copy = scratch / f"{description.split()[0]}-{version[1]}"
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    unpacked = next(home.glob(f"registry/src/*/{copy.name}"), None)
    if unpacked is None:
        raise CannotCompare(f"cargo did not unpack {copy.name} under {home}")
    shutil.rmtree(copy, ignore_errors=True)
    # New modification times, or cargo would take the last comparison's build for this one's.
    shutil.copytree(unpacked, copy, copy_function=shutil.copy)
    with (copy / "Cargo.toml").open("a") as manifest:
        manifest.write("\n[workspace]\n")
    # The published lock file may pin a version that the registry does not offer.
    if cargo(copy, "update", "--workspace", check=False).returncode != 0:
        (copy / "Cargo.lock").unlink(missing_ok=True)
    return copy


def build(package: Path, options: list[str]) -> list[Target]:
    """Builds the chosen test targets, and gives those that use libtest."""
    manifest = tomllib.loads((package / "Cargo.toml").read_text(encoding="utf-8"))
    built = cargo(package, "test", "--no-run", "--message-format=json-render-diagnostics", *options)
    targets = []
    for message in json_lines(built.stdout):
        if not (message.get("executable") and message["profile"]["test"]):
            continue
        found = message["target"]
        kind = found["kind"][0] if found["kind"][0] in NAMED_KINDS else "lib"
        if kind == "lib":
            tables = [manifest.get("lib", {})]
        else:
            tables = [table for table in manifest.get(kind, []) if table["name"] == found["name"]]
        if all(table.get("harness", True) for table in tables):
            targets.append(Target(kind, found["name"]))
        else:
            print(f"--{kind} {found['name']}: passed over, as it has a harness of its own")
    return sorted(targets, key=lambda target: target.options)


def run_libtest(package: Path, options: list[str], prefix: str = "") -> Run:
    process = cargo(package, "test", *options, "--", "--format=pretty", check=False)
    results: Results = Counter()
    awaited = 0
    in_section = False
    for line in process.stdout.split("\n"):
        if not in_section and (header := re.fullmatch(r"running (\d+) tests?", line)):
            awaited, in_section = int(header[1]), True
        elif awaited and (result := re.match(r"test (.+?) \.\.\. (ok|FAILED|ignored)", line)):
            name = re.sub(r" - (should panic|compile fail|compile)$", "", result[1])
            results[prefix + name, result[2].lower()] += 1
            awaited -= 1
        elif line.startswith("test result: ") and not awaited:
            in_section = False
    if in_section:
        raise CannotCompare(f"libtest did not finish {' '.join(options)}:\n{process.stderr}")
    return Run(results, process)


def has_doctests(package: Path) -> bool:
    metadata = json.loads(cargo(package, "metadata", "--format-version=1", "--no-deps").stdout)
    return any(target["doctest"] for target in metadata["packages"][0]["targets"])


def warnings(package: Path, options: list[str]) -> set[str]:
    built = cargo(package, "test", "--no-run", "--message-format=json", *options)
    return {
        f"{message['target']['name']}: {message['message']['message']}"
        for message in json_lines(built.stdout)
        if message["reason"] == "compiler-message" and message["message"]["spans"]
    }


def run_verdicts(package: Path, options: list[str]) -> Run:
    flags = ["--xml", REPORT, "--format=json", "--no-record"]
    process = cargo(package, "test", "--no-fail-fast", *options, "--", *flags, check=False)
    results: Results = Counter()
    for event in json_lines(process.stdout):
        if event.get("type") == "test" and event["event"] in ("ok", "failed", "ignored"):
            # Doctests that share a name are numbered.
            results[re.sub(r"(?<=\)) #\d+$", "", event["name"]), event["event"]] += 1
    return Run(results, process)


def set_up(package: Path, features: list[str]) -> None:
    options = ["--package=cargo-verdicts", "--message-format=json-render-diagnostics"]
    messages = json_lines(cargo(CHECKOUT, "build", *options).stdout)
    program = next(message["executable"] for message in messages if message.get("executable"))
    command = [program, "init", "--path", str(CHECKOUT), *features]
    if subprocess.run(command, cwd=package, stdin=subprocess.DEVNULL).returncode != 0:
        raise CannotCompare("`cargo verdicts init` failed")


def differences(libtest: list[Run], verdicts: Run) -> list[str]:
    before: Results = sum((run.results for run in libtest), Counter())
    after = verdicts.results

    def spell(results: Results, name: str) -> str:
        return ", ".join(sorted(word for own, word in results.elements() if own == name)) or "absent"

    found = [
        f"{name}: {spell(before, name)} under libtest, {spell(after, name)} under verdicts"
        for name in sorted({name for name, _ in (before - after) + (after - before)})
    ]
    green = all(run.process.returncode == 0 for run in libtest)
    if green != (verdicts.process.returncode == 0):
        found.append(f"the run {'passed' if green else 'failed'} under libtest only")
    return found


def compare(package: Path, chosen: list[str], features: list[str], others: list[str]) -> bool:
    shared = features + others
    before = []
    for target in build(package, chosen + shared):
        before.append(run_libtest(package, target.options + shared))
    if has_doctests(package) and not chosen:
        before.append(run_libtest(package, ["--doc", *shared], DOCTESTS))
    total = sum(run.results.total() for run in before)
    print(f"{package}: {total} tests under libtest", flush=True)
    if total == 0:
        print("nothing to compare; a crate-level #![cfg] needs its --features")
        return False
    old_warnings = warnings(package, chosen + shared)

    set_up(package, features)
    after = run_verdicts(package, chosen + shared)
    found = differences(before, after)
    found += [f"new warning in {new}" for new in warnings(package, chosen + shared) - old_warnings]
    report = package / REPORT
    cases = len(ElementTree.parse(report).findall(".//testcase")) if report.exists() else 0
    if cases != total:
        found.append(f"{REPORT} holds {cases} tests")
    verdict = f"{len(found)} differences" if found else "the same"
    tally = Counter(result for _, result in after.results.elements())
    print(f"{package}: {after.results.total()} tests under verdicts, {verdict}: {dict(tally)}")
    print(*(f"  {line}\n" for line in found), sep="", end="")
    if found:
        print(after.process.stderr)
    return not found


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="Other options, such as --release, go to every `cargo test`.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("crate", metavar="CRATE[@VERSION]")
    for group in GROUPS:
        parser.add_argument(f"--{group}", dest="groups", action="append_const", const=f"--{group}")
    for kind in NAMED_KINDS:
        parser.add_argument(f"--{kind}", action="append", default=[], metavar="NAME")
    parser.add_argument("--features", "-F", action="append", default=[])
    for switch in ("--all-features", "--no-default-features"):
        parser.add_argument(switch, dest="switches", action="append_const", const=switch)
    parser.add_argument(
        "--scratch",
        type=Path,
        default=Path(tempfile.gettempdir()) / f"verdicts-compare-{getpass.getuser()}",
        help="where copies go, and builds unless CARGO_TARGET_DIR is set (default: %(default)s)",
    )
    arguments, others = parser.parse_known_args()
    named = [f"--{kind}={name}" for kind in NAMED_KINDS for name in getattr(arguments, kind)]
    features = (arguments.switches or []) + [f"--features={name}" for name in arguments.features]
    scratch: Path = arguments.scratch.resolve()
    try:
        scratch.mkdir(parents=True, exist_ok=True)
        target_dir = Path(os.environ.get("CARGO_TARGET_DIR") or scratch / "target")
        os.environ["CARGO_TARGET_DIR"] = str(target_dir.resolve())
        package = fetch(arguments.crate, scratch)
        return 0 if compare(package, (arguments.groups or []) + named, features, others) else 1
    except (CannotCompare, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
