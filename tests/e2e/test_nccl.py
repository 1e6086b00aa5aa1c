"""`assay nccl` on made-up logs, and on published ones where ASSAY_SAMPLES names their folder."""

import gzip
import os
from pathlib import Path

import pytest

from rigs.product import ASSAY, FIXTURES, run

LOG = (FIXTURES / "nccl-two-nodes.log").read_text()
SAMPLES = Path(os.environ.get("ASSAY_SAMPLES", "")).resolve() / "nccl-tests"
published = pytest.mark.skipif("ASSAY_SAMPLES" not in os.environ, reason="ASSAY_SAMPLES is not set")


def judge(log, *flags, **options):
    return run(ASSAY, "nccl", "--log", log, "--json", "-", *flags, **options)


def prefixed(prefix):
    return "".join(prefix + line for line in LOG.splitlines(keepends=True)).encode()


SAVED = {
    "plain": LOG.encode(),
    "srun --label": prefixed(" 0: "),
    "mpirun --tag-output": prefixed("[1,0]<stdout>:"),
    "kubectl --prefix --timestamps": prefixed("[pod/a/b] 2026-03-01T10:00:00.5Z "),
    "PowerShell": LOG.replace("\n", "\r\n").encode("utf-16"),
    "colour": prefixed("\x1b[0;32m"),
    "gzip": gzip.compress(LOG.encode()),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_log_reads_the_same_however_it_was_saved(form, tmp_path):
    (tmp_path / "log").write_bytes(SAVED[form])
    result = judge("log", "--transport", "NET", "--floor", 40, "--ranks", 2)
    assert (result.code, result.json["bus_bandwidth_gbps"]) == (0, 44.0), result.err
    assert result.check("nccl_run")["value"].startswith("3 rows")


def test_a_floor_means_the_number_written():
    assert [judge("-", "--floor", floor, stdin=LOG).code for floor in (44, 44.01)] == [0, 1]


@pytest.mark.parametrize(
    ("flags", "text", "message"),
    [
        ([], "", "standard input: it holds no output of nccl-tests"),
        ([], "sbatch: command not found", "it holds no output of nccl-tests"),
        (["--transport", "nvsl"], LOG, "unknown transport 'nvsl'"),
        (["--floor", "-1"], LOG, "expected a number"),
    ],
)
def test_bad_input(flags, text, message):
    result = judge("-", *flags, stdin=text)
    assert result.code == 2 and message in result.err


# Exit codes with no transport, net and nvls; the bandwidth; text that the findings must hold.
PUBLISHED = {
    "h100-2node-efa-nvls-2.20.3": ([0, 0, 0], 486.93, "32 rows, averaging 124.343", "(efa)"),
    "a100-2node-efa-2.9.9": ([0, 0, 1], 43.81, "30 rows, averaging 11.2432", "16 ranks"),
    "a100-2node-socket-fallback-excerpt": ([0, 1, 1], 0.03, "24 rows", "Socket"),
    "ib-sharp-init-failure-excerpt": ([1, 1, 1], None, "NCCL WARN", "no all-reduce result"),
    "h100-x8-five-collectives-2.29.2": ([0, 1, 3], 481.19, "10 rows, averaging 437.837"),
    "h100-2node-2.29.2": ([0, 3, 3], 46.32, "5 rows, averaging 43.6076"),
    "h100-2node-network-error": ([1, 1, 1], None, "cnode2-016: Test NCCL failure", "0 rows"),
    "h100-2node-cut-short": ([1, 1, 1], None, "13.45 GB/s", "cut short after 0 rows"),
    "a100-x8-old-format": ([3, 1, 3], 235.26, "34 rows, averaging 68.4048", "validation was off"),
    "k80-2node-unchecked": ([3, 3, 3], 0.61, "11 rows, averaging 0.565546", "validation was off"),
    "table-only-sriov": ([3, 3, 3], 187.22, "16 rows, averaging 56.3994"),
    "table-only-ipoib": ([3, 3, 3], 3.15, "16 rows, averaging 1.38997"),
}


@published
def test_every_published_log_is_listed():
    assert {path.stem for path in SAMPLES.glob("*.log")} == set(PUBLISHED)


@published
@pytest.mark.parametrize("name", PUBLISHED)
def test_published_log(name):
    codes, gbps, *texts = PUBLISHED[name]
    transports = [[], ["--transport", "net"], ["--transport", "nvls"]]
    results = [judge(SAMPLES / f"{name}.log", "--floor", 0, *flags) for flags in transports]
    assert [result.code for result in results] == codes
    assert results[0].json.get("bus_bandwidth_gbps") == gbps
    assert [text for text in texts if text not in results[0].out] == []
