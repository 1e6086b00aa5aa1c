"""Writes what users store with this release into its folder of tests/fixtures/stored.

Run it from tests/ as `python3 -m rigs.store_release REPORT`, with a healthy node's live report.
"""

import gzip
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "bench"))

from fleet import uuid
from rigs import heartbeats, nodes, stores
from rigs.fabric_runs import fabric_run
from rigs.product import ASSAY, FIXTURES, GATE, Gate, run

POLICY = """max_report_age_hours: 0
limits: {min_cohort: 30}
severity: {interface: ignore, dhcp_lease: ignore, ipv6_link_local: ignore, ipv6_global: ignore,
           gateway_ping: ignore}
purchase: {max_remapped_rows: 4}
watch: {silence_minutes: 0, quiet_minutes: 5}
fabric: {min_peer_percent: 85}
profiles:
  pair: {nodes: ["node-*"], expect: {gpus: 2}}
  lone: {nodes: ["recorded-*"], expect: {gpus: 1}}
"""
RECIPE = (
    "recipe --accelerator gb300 --service eks --os ubuntu --intent training --platform kubeflow"
)


def must(done, *codes):
    assert done.code in (codes or (0,)), done.out + done.err
    return done


def write_reports(live):
    for name, change in {
        "healthy": {},
        "held": {"pending": True},
        "failed": {"failed": True},
    }.items():
        report = json.loads(live)
        report["readings"]["health"]["gpus"][0]["row_remap"] |= change
        Path("part.json").write_text(json.dumps(report))
        must(run(ASSAY, "combine", "part.json", "--out", f"{name}.json"), 0, 1, 3)


def fill(gate):
    """One of each thing that a gate keeps. Returns two tokens, of which one is revoked."""
    gate.token, revoked = gate.make_token("operator", "ops"), gate.make_token("reader", "gone")
    listed = run(GATE, "token", "list", "--store", gate.store).out.splitlines()
    [gone] = [line.split()[0] for line in listed if "gone" in line]
    must(run(GATE, "token", "revoke", gone, "--store", gate.store))
    rows = [f"{nodes.name(node)},r{node // 4}" for node in range(8)]
    Path("manifest.csv").write_text("\n".join(["node,rack", *rows]))
    must(gate.fleet("import", "manifest.csv", "--lot", "PO-1"))
    gate.submit(json.loads(Path("healthy.json").read_text()))
    for report in nodes.healthy(0), nodes.held(1), nodes.failed(2), nodes.held(3), nodes.healthy(4):
        gate.submit(report)
    must(gate.fleet("override", nodes.name(4), "--decision", "HOLD", "--reason", "fans"), 0, 3)
    until = ["--until", "2100-01-01", "--reason", "reset planned"]
    must(gate.fleet("waive", "row_remap", "--nodes", nodes.name(3), *until))
    must(gate.fleet("rma", "open", nodes.name(2), "--ticket", "T-1"))
    watcher = heartbeats.Watcher(5).start(gate)
    watcher.send(gate, readings=heartbeats.hot(5), events=heartbeats.xid(119))
    gate.submit(nodes.healthy(6))
    assert gate.request("/v1/fabric-runs", fabric_run(slow=[(6, 1)]))[0] == 200
    shutil.rmtree("certificate", ignore_errors=True)
    must(gate.fleet("certify", "--lot", "PO-1", "--key", "private.pem", "--out", "certificate"), 1)
    return {"operator": gate.token, "revoked": revoked}


def answers_of(gate):
    paths = "nodes marks audit cases waivers inventory fabric-runs failure-rates".split()
    paths += ["groups?by=rack", "gpus?sort=tensor_tflops", f"gpus/{uuid(2, 1)}"]
    paths += [f"fabric-runs/{each['run_id']}" for each in gate.get("/v1/fabric-runs")["runs"]]
    for node in gate.get("/v1/nodes")["nodes"]:
        paths += [f"nodes/{node['node_id']}{part}" for part in ("", "/history", "/wear")]
        paths += [f"reports/{node['report_id']}"] if node["report_id"] else []
    return {f"/v1/{path}": gate.get(f"/v1/{path}") for path in paths}


def write_stores():
    policy = Path("policy.yaml")
    with Gate(Path(), policy) as gate:
        tokens = fill(gate)
        Path("answers.json").write_text(json.dumps(tokens | {"routes": answers_of(gate)}))
    must(run(GATE, "backup", "--store", "gate.db", "gate.backup"))
    with stores.Moto() as moto:
        os.environ |= moto.environment
        store = moto.new_store()
        must(run(GATE, "restore", "gate.backup", "--store", store))
        table = moto.dynamodb("Scan", {"TableName": store.removeprefix("dynamodb://")})
        assert "LastEvaluatedKey" not in table
        Path("dynamodb.json").write_text(json.dumps(table["Items"]))


def main(live):
    release = FIXTURES / "stored" / run(ASSAY, "--version").out.split()[-1]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("policy.yaml").write_text(POLICY)
        key = "openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out private.pem"
        must(run("sh", "-c", f"{key}; openssl pkey -in private.pem -pubout -out public.pem"))
        write_reports(live)
        write_stores()
        must(run(ASSAY, *RECIPE.split(), "--output", "recipe.yaml"))
        must(run("tar", "--create", "--file", "certificate.tar", "certificate", "public.pem"))
        release.mkdir()
        shutil.copy("policy.yaml", release)
        names = "answers.json certificate.tar dynamodb.json gate.backup gate.db recipe.yaml"
        for name in [*names.split(), "healthy.json", "held.json", "failed.json"]:
            (release / f"{name}.gz").write_bytes(gzip.compress(Path(name).read_bytes(), mtime=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]).read_text())
