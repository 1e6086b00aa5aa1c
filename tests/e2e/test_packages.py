"""The .deb and the tarball, used from outside the checkout."""

import gzip
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from rigs.product import ASSAY, BUILD, GATE, Gate, run

pytestmark = pytest.mark.unsanitized


@pytest.fixture(scope="module")
def packages(tmp_path_factory, need):
    need(not shutil.which("dpkg-shlibdeps") and "making a .deb needs dpkg-dev")
    folder = tmp_path_factory.mktemp("packages")
    subprocess.run(["cpack", "-B", folder], cwd=BUILD, check=True, stdout=subprocess.DEVNULL)
    return folder


@pytest.fixture(scope="module")
def from_deb(packages):
    """Installed by dpkg under a root of its own, which knows what this machine has installed."""
    [deb] = packages.glob("assay_*.deb")
    root = packages / "root"
    (root / "var/lib/dpkg").mkdir(parents=True)
    shutil.copy("/var/lib/dpkg/status", root / "var/lib/dpkg")
    flags = [
        "--root",
        root,
        "--log",
        "/dev/null",
        "--force-not-root",
        "--force-bad-path",
        "--path-include=*",
    ]
    result = run("dpkg", *flags, "--install", deb)
    assert result.code == 0, result.err[-2000:]
    return root / "usr"


@pytest.fixture
def from_tarball(packages, tmp_path):
    [tarball] = packages.glob("assay-*.tar.gz")
    subprocess.run(["tar", "xzf", tarball, "--strip-components=1"], check=True)
    return tmp_path


@pytest.mark.parametrize("source", ["from_deb", "from_tarball"])
def test_the_installed_programs_reach_a_decision(source, request, tmp_path):
    prefix = request.getfixturevalue(source)
    with Gate(tmp_path, program=prefix / "bin/assay-gate") as gate:
        result = run(
            prefix / "bin/assay",
            "onboard",
            "--passive",
            "--endpoint",
            gate.url,
            nvml="remap_failed=1",
        )
        assert "<title>assay" in gate.get("/")
    assert result.code == 1 and re.search(r"Gate's decision for \S+: RMA", result.out)
    assert run(prefix / "bin/assay", "--version").out == run(ASSAY, "--version").out != ""
    playbook = prefix / "share/assay/ansible/playbooks/onboard.yml"
    assert run("ansible-playbook", "--syntax-check", playbook, LC_ALL="C.UTF-8").code == 0


def test_assay_is_one_small_file_that_needs_little():
    needed = set(
        re.findall(r"^\s*(?:\S*/)?([\w+-]+?)(?:-x86-64|-aarch64)?\.so", run("ldd", ASSAY).out, re.M)
    )
    assert needed <= {"linux-vdso", "ld-linux", "libc", "libm", "libcrypto"} and "libc" in needed
    assert ASSAY.stat().st_size < 25_000_000


def commands_of(program, *verbs):
    text = run(program, *verbs, "--help").out
    below = re.findall(r"^  ([a-z][\w-]*)", text.partition("\nSubcommands:\n")[2], re.M)
    return [each for verb in below for each in commands_of(program, *verbs, verb)] or [
        (verbs, text)
    ]


@pytest.mark.parametrize("program", [ASSAY, GATE], ids=lambda path: path.name)
def test_the_manual_page_has_every_command_flag_and_example(from_deb, program):
    source = gzip.decompress((from_deb / f"share/man/man1/{program.name}.1.gz").read_bytes())
    page = run("groff", "-man", "-Tascii", "-ww", "-P-cbou", "-rLL=400n", stdin=source.decode())
    assert page.err == ""
    for verbs, text in commands_of(program):
        section = page.out.split(f"\n   {program.name} {' '.join(verbs)}\n")[1].split("Example:")
        [example] = re.findall(r"^Example: (.*)", text, re.M)
        assert " ".join(section[1].split()).startswith(example)
        assert set(re.findall(r"^  (--[\w-]+)", text, re.M)) <= set(
            re.findall(r"--[\w-]+", section[0])
        )


@pytest.mark.parametrize(
    ("typed", "want"),
    [
        ("assay he", ["health"]),
        ("assay fleet h", ["history"]),
        ("assay burn --profile quick --ph", ["--phases"]),
        ("assay-gate token re", ["revoke"]),
        ("assay explain h", []),
    ],
)
def test_shell_completions(from_deb, typed, want):
    path = f"{from_deb}/bin:{os.environ['PATH']}"
    program, last = typed.split()[0], typed.split()[-1]
    bash = f""". {from_deb}/share/bash-completion/completions/{program}; COMP_WORDS=({typed})
        COMP_CWORD={typed.count(" ")}; _assay {program}; echo "${{COMPREPLY[@]}}" """
    assert run("bash", "-c", bash, PATH=path).out.split() == want
    # zsh itself keeps those that fit the last word.
    zsh = f"""words=({typed}); CURRENT=$#words; compadd() {{ echo $choices }}; _files() {{ }}
        f() {{ . {from_deb}/share/zsh/vendor-completions/_assay }}; f"""
    assert [
        word for word in run("zsh", "-fc", zsh, PATH=path).out.split() if word.startswith(last)
    ] == want
    assert not Path("assay-out").exists()
