"""Runs clang-tidy on every C++ and CUDA file of a build, skipping those that passed unchanged.

A pass is remembered under a hash of the file, every header that it included, its flags, the
configuration and clang-tidy's version.
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "assay/tidy"
TIDY = "clang-tidy-19"
# The analyzer's usual depth would take most of a cold CI run.
DEPTH = ["-Xclang", "-analyzer-config", "-Xclang", "max-nodes=40000"]


@functools.cache
def content_hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def clang_flags(entry: dict[str, str]) -> list[str]:
    words = shlex.split(entry["command"])
    # libstdc++ 12 calls a function that it deprecates, in std::stable_sort.
    flags = ["-std=c++20", "-Wno-deprecated-declarations"]
    for word, following in zip(words, words[1:], strict=False):
        if word.startswith(("-I", "-D", "-isystem=")):
            flags.append(word.replace("-isystem=", "-isystem"))
        elif word == "-isystem":
            flags.append(word + following)
    if entry["file"].endswith(".cu"):
        # clang 19 cannot read the device headers of CUDA 13, so it gets declarations of its own.
        toolkit = Path(words[0]).resolve().parents[1]
        flags += ["-xcuda", "--cuda-host-only", "-nocudainc", "-nocudalib"]
        flags += ["--cuda-path=/nonexistent"]
        flags += [f"-isystem{toolkit}/include", f"-include{ROOT}/scripts/tidy_cuda.hpp"]
    return flags


@functools.cache
def inputs_of(source: str, *flags: str) -> list[Path]:
    """The file, and the project's headers that it includes."""
    plain = [
        flag.replace("-xcuda", "-xc++")
        for flag in flags
        if "cuda" not in flag[:9] or flag == "-xcuda"
    ]
    rule = subprocess.run(
        ["c++", "-MM", "-MG", *plain, source], capture_output=True, text=True, check=True
    )
    return [Path(word) for word in shlex.split(rule.stdout.replace("\\\n", " "))[1:]]


def cache_key(source: str, flags: list[str], salt: str) -> str:
    hashes = [f"{path} {content_hash(path)}" for path in inputs_of(source, *flags)]
    parts = [salt, *flags, *hashes]
    return hashlib.sha256("\n".join(parts).replace(str(ROOT), "").encode()).hexdigest()


def check(entry: dict[str, str], salt: str) -> bool:
    flags = clang_flags(entry)
    source = Path(entry["file"])
    passed = CACHE / cache_key(str(source), flags, salt)
    if passed.exists():
        return True
    command = [TIDY, "--quiet", str(source)]
    if source.name.startswith("unity_"):
        # The analyzer looks into the sources of a batch only if the batch has such a name.
        batch = source.with_name(f"UnifiedSource-{source.stem}.cpp")
        batch.write_text(source.read_text())
        checks = "-bugprone-suspicious-include"
        if str(ROOT / "tests") in batch.read_text():
            # It spends minutes walking GoogleTest's macros, on code that every run executes anyway.
            checks += ",-clang-analyzer-*"
        command[-1:] = [f"--config-file={ROOT}/.clang-tidy", f"--checks={checks}", str(batch)]
    result = subprocess.run([*command, "--", *flags, *DEPTH], capture_output=True, text=True)
    if result.returncode == 0:
        passed.touch()
    else:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    entries = json.loads((Path(sys.argv[1]) / "compile_commands.json").read_text())
    # A file that this configuration leaves out still has to pass.
    left_out = str(ROOT / "src/node/burn/left_out.cpp")
    if all(entry["file"] != left_out for entry in entries):
        entries.append(entries[0] | {"file": left_out})
    CACHE.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output([TIDY, "--version"], text=True).splitlines()[0]
    salt = version + DEPTH[-1] + content_hash(ROOT / ".clang-tidy")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda entry: check(entry, salt), entries))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
