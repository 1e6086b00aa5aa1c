"""Writes a program's manual page from its --help and that of each of its commands.

Usage: manual.py PAGE.1.gz [EMULATOR...] PROGRAM
"""

import gzip
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path


def roff(text: str) -> str:
    return "\\&" + text.replace("\\", "\\e").replace("-", "\\-").replace("'", "\\(aq")


def entries(help_text: str, heading: str) -> Iterator[tuple[str, str]]:
    """A section's terms with their descriptions, which start in column 30 or on the next line."""
    for section in re.findall(rf"^{heading}:\n(.*?)\n\n", help_text, re.M | re.S):
        for entry in re.split(r"\n(?=  \S)", section):
            term, rest = entry.split("\n", 1) if "\n" in entry else (entry[:30], entry[30:])
            yield term.strip(), " ".join(rest.split())


def commands(program: list[str], name: str, verbs: list[str]) -> Iterator[str]:
    help_text = subprocess.check_output([*program, *verbs, "--help"], text=True)
    below = [verb for verb, _ in entries(help_text, "Subcommands")]
    for verb in below:
        yield from commands(program, name, [*verbs, verb])
    if below:
        return
    yield from (f".SS {roff(' '.join([name, *verbs]))}", roff(help_text.splitlines()[0] + "."))
    for term, description in [*entries(help_text, "Positionals"), *entries(help_text, "Options")]:
        if "--help" not in term:
            yield from (".TP", f"\\fB{roff(term)}\\fP", roff(description))
    for example in re.findall(r"^Example: (.*)", help_text, re.M):
        yield from (".PP", "Example:", f"\\fI{roff(example)}\\fP")


def main() -> None:
    page, program = Path(sys.argv[1]), sys.argv[2:]
    name, version = subprocess.check_output([*program, "--version"], text=True).split()
    lines = subprocess.check_output([*program, "--help"], text=True).strip().splitlines()
    text = [
        f'.TH {name.upper()} 1 "" "assay {version}"\n.nh\n.ad l',
        f".SH NAME\n{name} \\- {roff(lines[0].rstrip('.'))}",
        f".SH SYNOPSIS\n.B {name}\n.I COMMAND\n[\\fIOPTION\\fP...]",
        ".SH COMMANDS",
        *commands(program, name, []),
        f".SH EXIT STATUS\n{roff(lines[-1].removeprefix('Exit codes: '))}",
        ".SH SEE ALSO\nThe manual, in share/doc/assay/docs where assay is installed.\n",
    ]
    page.write_bytes(gzip.compress("\n".join(text).encode(), mtime=0))


if __name__ == "__main__":
    main()
