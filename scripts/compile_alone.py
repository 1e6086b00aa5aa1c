"""Finds what compiling in batches hides: a missing include, and a name that is defined twice.

Every source and header of a build must compile alone, and all of a target's sources together. A
pass is remembered as in tidy.py. For speed, a file starts from a precompiled header, but only from
one that it includes anyway.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import tidy

CACHE = tidy.CACHE.with_name("alone")
COMPILER = ["clang++-19", "-Wno-unknown-warning-option"]
# For fewer files, precompiling a header costs more than it saves.
FEWEST_USERS = 4

Flags = tuple[str, ...]


def flags_of(entry: dict[str, str]) -> Flags:
    warnings = [word for word in shlex.split(entry["command"]) if word.startswith("-W")]
    return (*warnings, *tidy.clang_flags(entry))


def jobs_of(build: Path) -> dict[Path, Flags]:
    """Each file to compile, with its flags."""
    jobs: dict[Path, Flags] = {}
    targets: dict[Path, list[Path]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        batch = Path(entry["file"])
        if not batch.name.startswith("unity_"):
            continue  # the build itself compiles it alone
        for name in re.findall(r'#include "(.*)"', batch.read_text()):
            source = Path(name)
            jobs[source] = flags_of(entry)
            targets.setdefault(batch.with_name("whole_target.cpp"), []).append(source)
    for source, flags in list(jobs.items()):
        for header in source.parent.glob("*.hpp"):
            jobs.setdefault(header, flags)
    for whole, sources in targets.items():
        if len(list(whole.parent.glob("unity_*"))) > 1:
            whole.write_text("".join(f'#include "{source}"\n' for source in sources))
            jobs[whole] = jobs[sources[0]]
    return jobs


def pass_of(path: Path, flags: Flags) -> Path:
    return CACHE / tidy.cache_key(str(path), list(flags), COMPILER[0])


def group_by_header(jobs: dict[Path, Flags]) -> dict[tuple[Path | None, Flags], list[Path]]:
    """Gives each file the largest of its headers that enough others can start from too."""

    def headers(path: Path) -> list[Path]:
        return [
            each for each in tidy.inputs_of(str(path), *jobs[path])[1:] if each.suffix == ".hpp"
        ]

    groups: dict[tuple[Path | None, Flags], list[Path]] = {}
    users = Counter((header, jobs[path]) for path in jobs for header in headers(path))
    shared = [pair for pair, count in users.items() if count >= FEWEST_USERS]
    left = set(jobs)
    for header, flags in sorted(shared, key=lambda pair: -size_of(pair[0], pair[1])):
        paths = [path for path in left if jobs[path] == flags and header in headers(path)]
        if len(paths) >= FEWEST_USERS:
            groups[header, flags] = paths
            left -= set(paths)
    for path in left:
        groups.setdefault((None, jobs[path]), []).append(path)
    return groups


def size_of(header: Path, flags: Flags) -> int:
    return sum(each.stat().st_size for each in tidy.inputs_of(str(header), *flags))


def compiles(path: Path, *options: str) -> bool:
    # Through an include, as a header that is the main file draws warnings of its own.
    command = [*COMPILER, *options, "-"]
    result = subprocess.run(command, input=f'#include "{path}"', capture_output=True, text=True)
    if result.returncode != 0:
        print(f"{path} does not compile alone:\n{result.stderr}", flush=True)
    return result.returncode == 0


def count_failures(start_from: tuple[Path | None, Flags], paths: list[Path]) -> int:
    header, flags = start_from
    with tempfile.TemporaryDirectory() as folder:
        start = ["-include-pch", f"{folder}/start.pch"] if header else []
        precompile = ["-fpch-instantiate-templates", "-o", f"{folder}/start.pch", "-xc++-header"]
        if header and not compiles(header, *flags, *precompile):
            return len(paths)
        passed = [
            path for path in paths if compiles(path, *flags, *start, "-fsyntax-only", "-xc++")
        ]
    for path in passed:
        pass_of(path, flags).touch()
    return len(paths) - len(passed)


def main() -> int:
    jobs = jobs_of(Path(sys.argv[1]).resolve())
    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passes = dict(zip(jobs, pool.map(pass_of, jobs, jobs.values()), strict=True))
        groups = group_by_header({path: jobs[path] for path in jobs if not passes[path].exists()})
        failed = sum(pool.map(count_failures, groups, groups.values()))
    print(f"alone: {len(jobs) - failed} of {len(jobs)} files compile")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
