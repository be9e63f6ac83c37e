#!/usr/bin/env python3
"""Checks that a published crate's tests give the same results under verdicts as under libtest.

The crate is copied to a scratch folder, tested, given the plain set-up with this checkout's
harness, and tested again. Exits 0 if every name and result agrees, 1 if not or if a side ran no
test, and 2 if the comparison could not be made.

    scripts/compare.py smallvec --lib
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

HARNESS = Path(__file__).resolve().parent.parent / "harness"
DOCTESTS = "doctests::"
NAMED_KINDS = ("bin", "test", "bench", "example")
GROUPS = ("lib", "bins", "tests", "benches", "examples", "all-targets")
SET_UP = """
#[cfg(test)]
#[macro_use(test, test_case)]
extern crate verdicts as core;
#[cfg(test)]
verdicts::main!({arguments});
"""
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
    source: Path
    has_doctests: bool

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
    """Has cargo download the crate, as a dependency of an empty one, and gives a fresh copy."""
    name, _, version = crate.partition("@")
    requirement = f"={version}" if version[:1].isdigit() else version or "*"
    with tempfile.TemporaryDirectory(dir=scratch) as temporary:
        folder = Path(temporary)
        (folder / "lib.rs").touch()
        (folder / "Cargo.toml").write_text(
            '[package]\nname = "compare-fetch"\nedition = "2021"\n[lib]\npath = "lib.rs"\n'
            # This resolver prefers versions that the installed compiler can build.
            f'[workspace]\nresolver = "3"\n[dependencies.{json.dumps(name)}]\n'
            f"version = {json.dumps(requirement)}\ndefault-features = false\n"
        )
        metadata = json.loads(cargo(folder, "metadata", "--format-version=1").stdout)
    resolve = metadata["resolve"]
    wanted = next(node for node in resolve["nodes"] if node["id"] == resolve["root"])["dependencies"]
    package = next((found for found in metadata["packages"] if found["id"] in wanted), None)
    if package is None:
        raise CannotCompare(f"{name} has no library, so cargo does not take it as a dependency")
    copy = scratch / f"{package['name']}-{package['version']}"
    shutil.rmtree(copy, ignore_errors=True)
    # New modification times, or cargo would take the last comparison's build for this one's.
    shutil.copytree(Path(package["manifest_path"]).parent, copy, copy_function=shutil.copy)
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
            targets.append(Target(kind, found["name"], Path(found["src_path"]), found["doctest"]))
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


def run_verdicts(package: Path, options: list[str]) -> Run:
    process = cargo(package, "test", *options, "--", "--format=json", "--no-record", check=False)
    results: Results = Counter()
    for event in json_lines(process.stdout):
        if event.get("type") == "test" and event["event"] in ("ok", "failed", "ignored"):
            # Doctests that share a name are numbered.
            results[re.sub(r"(?<=\)) #\d+$", "", event["name"]), event["event"]] += 1
    return Run(results, process)


def without_harness(manifest: str, target: Target) -> str:
    """Edits a manifest as cargo publishes it: each table under a header of its own."""
    header = "[lib]" if target.kind == "lib" else f"[[{target.kind}]]"
    keys = "harness = false\n" + ("doctest = false\n" if target.kind == "lib" else "")
    name = f"name = {json.dumps(target.name)}\n"
    tables = re.split(r"(?m)^(?=\[)", manifest)
    for index, table in enumerate(tables):
        if table.startswith(header) and (target.kind == "lib" or f"\n{name}" in table):
            rest = re.sub(r"(?m)^(harness|doctest) *=.*\n", "", table.partition("\n")[2])
            tables[index] = f"{header}\n{keys}{rest}"
            return "".join(tables)
    return f"{manifest}\n{header}\n{'' if target.kind == 'lib' else name}{keys}"


def set_up(package: Path, targets: list[Target], with_doctests: bool) -> None:
    """Adds no line above an existing one, since doctests are named by their line numbers."""
    path = package / "Cargo.toml"
    manifest = path.read_text(encoding="utf-8")
    for target in targets:
        manifest = without_harness(manifest, target)
    harness = json.dumps(str(HARNESS), ensure_ascii=False)
    manifest += f"\n[dev-dependencies.verdicts]\npath = {harness}\n"
    path.write_text(manifest, encoding="utf-8")
    for path, target in {target.source: target for target in targets}.items():
        source = path.read_bytes()
        if target.kind in ("bin", "example"):
            main = rb"(?m)^(?=(pub )?(async )?fn main\b)"
            source = re.sub(main, b"#[cfg_attr(test, verdicts::replace_main)] ", source)
        arguments = "doctests = true" if with_doctests and target.has_doctests else ""
        path.write_bytes(source + SET_UP.format(arguments=arguments).encode())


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


def compare(package: Path, chosen: list[str], doc: bool, shared: list[str]) -> bool:
    # As for cargo, any target option leaves the doctests out.
    with_doctests = doc or not chosen
    if doc and "--lib" not in chosen:
        chosen = [*chosen, "--lib"]
    targets = build(package, chosen + shared)
    before: dict[Target, list[Run]] = {}
    for target in targets:
        before[target] = [run_libtest(package, target.options + shared)]
        if with_doctests and target.has_doctests:
            before[target].append(run_libtest(package, ["--doc", *shared], DOCTESTS))
    total = sum(run.results.total() for runs in before.values() for run in runs)
    print(f"{package}: {total} tests under libtest", flush=True)
    if total == 0:
        print("nothing to compare; a crate-level #![cfg] needs its --features")
        return False

    set_up(package, targets, with_doctests)
    same = True
    for target in targets:
        after = run_verdicts(package, target.options + shared)
        found = differences(before[target], after)
        verdict = f"{len(found)} differences" if found else "the same"
        print(f"{' '.join(target.options)}: {after.results.total()} tests under verdicts, {verdict}")
        if found and not after.results:
            print(after.process.stderr)
        else:
            print(*(f"  {line}\n" for line in found), sep="", end="")
        same = same and not found
    return same


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="Other options, such as --features and --release, go to every `cargo test`.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("crate", metavar="CRATE[@VERSION]")
    for group in GROUPS:
        parser.add_argument(f"--{group}", dest="groups", action="append_const", const=f"--{group}")
    for kind in NAMED_KINDS:
        parser.add_argument(f"--{kind}", action="append", default=[], metavar="NAME")
    parser.add_argument("--doc", action="store_true", help="the library, with its doctests")
    parser.add_argument(
        "--scratch",
        type=Path,
        default=Path(tempfile.gettempdir()) / f"verdicts-compare-{getpass.getuser()}",
        help="where copies go, and builds unless CARGO_TARGET_DIR is set (default: %(default)s)",
    )
    arguments, shared = parser.parse_known_args()
    named = [f"--{kind}={name}" for kind in NAMED_KINDS for name in getattr(arguments, kind)]
    scratch: Path = arguments.scratch.resolve()
    try:
        scratch.mkdir(parents=True, exist_ok=True)
        target_dir = Path(os.environ.get("CARGO_TARGET_DIR") or scratch / "target")
        os.environ["CARGO_TARGET_DIR"] = str(target_dir.resolve())
        package = fetch(arguments.crate, scratch)
        return 0 if compare(package, (arguments.groups or []) + named, arguments.doc, shared) else 1
    except (CannotCompare, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
