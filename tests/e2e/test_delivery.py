"""A delivery from its manifest to its certificate, by the commands of the manual."""

import csv
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from delivery import FAILED_GPU, SPARE, gpu_serial, node_report
from fleet import uuid
from rigs.nodes import causes, dated, with_card
from rigs.product import ASSAY, BUILD, GATE, ROOT, Gate, environment, run, wait_until

FAILED_NODE = 10  # r2n3
SIGN_AGAIN = """rm checksums.txt*; find . -type f | cut -c3- | xargs sha256sum > ../sums
mv ../sums checksums.txt
openssl dgst -sha256 -sign ../private.pem -out checksums.txt.sig checksums.txt"""


def walk_through(page, gate):
    """Returns each command's output, by the command."""
    path = f"{ASSAY.parent}:{os.environ['PATH']}"
    outputs = {}
    for block in re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.S):
        for line in block.splitlines():
            command, _, remark = line.partition("  #")
            if "repaired.json" in command:
                run(sys.executable, "-B", ROOT / "bench/delivery.py", "--repair", ".")
            done = run("bash", "-c", command, PATH=path, ASSAY_ENDPOINT=gate.url)
            expected = re.search(r"exits (\d)", remark)
            assert done.code == (int(expected[1]) if expected else 0), (line, done.out, done.err)
            outputs[command.strip()] = done.out
    return outputs


def output_of(outputs, words):
    return next(out for command, out in outputs.items() if words in command)


def first_column(table):
    return [line.split()[0] for line in table.partition("\n\n")[0].splitlines()[1:]]


def verify(folder="certificate"):
    return run(ASSAY, "verify", folder, "--key", "public.pem")


def test_a_delivery_is_accepted_and_a_card_is_returned(tmp_path):
    run(sys.executable, "-B", ROOT / "bench/delivery.py", ".")
    old, new = gpu_serial(FAILED_NODE, FAILED_GPU), gpu_serial(SPARE, 0)
    with Gate(tmp_path) as gate:
        accepted = walk_through("docs/accepting.md", gate)
        held = ["r4n6", *(f"r5n{n}" for n in range(1, 9))]
        assert first_column(output_of(accepted, "--decision HOLD")) == held
        assert first_column(output_of(accepted, "--cause absent")) == ["r4n6"]
        racks = output_of(accepted, "fleet racks").splitlines()
        assert racks[1].startswith("r7") and "13 C hotter and 6% slower" in racks[1]
        assert not any("together" in line for line in racks[2:])
        assert {node[:2] for node in first_column(output_of(accepted, "fleet gpus"))} == {"r7"}
        assert re.search(r"driver .*\(62\) +570.172.08 +r3n8", output_of(accepted, "fleet drift"))
        assert output_of(accepted, "fleet show").startswith("r5n1: PROVISION\n")
        assert "63 reports bear out" in output_of(accepted, "assay verify")

        returned = walk_through("docs/returning.md", gate)
        assert re.search(f"open +r2n3 +0000:05:00.0 +{old}", output_of(returned, "rma list"))
        assert (
            Path("for-the-vendor.tar.gz").read_bytes() == Path("r2n3-evidence.tar.gz").read_bytes()
        )
        assert f"{old} replaced by {new}" in output_of(returned, "fleet history")
        assert re.search(r"PO-1187 +504 +1 +0.20", output_of(returned, "rma rates"))
        assert first_column(gate.fleet("list", "--search", new).out) == ["r2n3"]

        flags = "--lot", "PO-1187", "--key", "private.pem", "--out", "certificate"
        assert gate.fleet("certify", *flags).code == 3  # for the node that never booted
        assert gate.fleet("certify", "--nodes", "r[1-2]n*", *flags[2:-1], "part").code == 0

        # The returned card turns up in another node.
        back = dated(node_report(0, 0), 0)
        back = with_card(back, uuid(0, 1), uuid(FAILED_NODE, FAILED_GPU))
        assert causes(gate.submit(back)) == ["rma_history"]
        assert f"{old} has come back" in gate.fleet("history", "r1n1").out
        assert "back in r1n1" in gate.fleet("rma", "list", "--closed").out

        cited = json.loads(Path("reports/r1n1.json").read_text())["report_id"]
        assert run(GATE, "prune", "--keep-days", "0", "--store", gate.store).code == 0
        assert cited in gate.fleet("history", "r1n1").out

    page = Path("certificate/index.html").read_text()
    for text in ("r4n6", "rack r7", "static addresses", "NV-20417", new, gpu_serial(63, 7)):
        assert text in page
    cards = list(csv.DictReader(Path("certificate/gpus.csv").read_text().splitlines()))
    assert len(cards) == 63 * 8 + 1
    assert verify().code == 0
    signature = "-verify public.pem -signature certificate/checksums.txt.sig"
    assert (
        run("openssl", "dgst", "-sha256", *signature.split(), "certificate/checksums.txt").code == 0
    )

    [report] = Path("certificate/reports").glob("*-r1n2.json")
    report.write_bytes(report.read_bytes().replace(b"SIM00001", b"SIM00002"))
    changed = verify()
    assert (changed.code, changed.out) == (1, f"reports/{report.name}: changed\n")

    # One who signs a false certificate is caught by its own reports.
    for file, old, new, objection in [
        (
            "reports/*-r1n2.json",
            '"sram_over_threshold": false',
            '"sram_over_threshold": true',
            "r1n2: it is provisioned, but its report has FAIL",
        ),
        ("reports/*-r1n2.json", '"readings":', '"unread":', "no readings to judge"),
        ("policies/*[0-9a-f].yaml", "", "min_suite: 4\n", "asks for suite 4"),
        ("policies/*[0-9a-f].yaml", "", "purchase: {dimms: 32}\n", "no host readings"),
        ("certificate.json", '"nodes":', '"nodes":[],"others":', "lists no node"),
    ]:
        shutil.rmtree("false", ignore_errors=True)
        shutil.copytree("part", "false")
        [path] = Path("false").glob(file)
        path.write_text(path.read_text().replace(old, new, 1))
        assert run("sh", "-c", SIGN_AGAIN, cwd="false").code == 0
        caught = verify("false")
        assert caught.code == 1 and objection in " ".join(caught.out.split()), caught.out


@pytest.mark.unsanitized
def test_the_demo_serves_a_labelled_fleet(tmp_path):
    log = tmp_path / "demo.log"
    with log.open("w") as out:
        demo = subprocess.Popen(
            [ROOT / "scripts/demo", "0"],
            stdout=out,
            env=environment(ASSAY_BUILD=str(BUILD)),
            start_new_session=True,
        )
    try:
        url = wait_until(lambda: re.search(r"Open (\S+) in", log.read_text()), "the demo", 120)[1]
        nodes = run(ASSAY, "fleet", "list", "--json", "-", "--endpoint", url).json["nodes"]
    finally:
        os.killpg(demo.pid, signal.SIGTERM)
        demo.wait()
    assert len(nodes) == 64 and {node["labels"]["lot"] for node in nodes} == {"simulated"}
