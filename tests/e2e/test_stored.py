"""What users stored with each release still opens, whole."""

import gzip
import json
import re
import sqlite3
import subprocess
from contextlib import closing
from operator import itemgetter
from pathlib import Path

import pytest

from fleet import uuid
from rigs import nodes, old_stores
from rigs.product import ASSAY, FIXTURES, GATE, Gate, environment, run, wait_until

RELEASES = sorted((FIXTURES / "stored").iterdir())
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def unpack(release, name):
    Path(name).write_bytes(gzip.decompress((release / f"{name}.gz").read_bytes()))
    return Path(name).resolve()


def holds_all_of(now, then):
    """Later releases may add members."""
    if isinstance(then, dict):
        return all(key in now and holds_all_of(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds_all_of, now, then))
    return now == then


def expect_whole_record(release, store, folder):
    kept = json.loads(unpack(release, "answers.json").read_text())
    with Gate(folder, release / "policy.yaml", store=store) as gate:
        assert gate.request("/v1/nodes", token=kept["revoked"])[0] == 401
        gate.token = kept["operator"]
        for path, then in kept["routes"].items():
            assert holds_all_of(gate.get(path), then), path
        # The card that failed is still remembered, and so is whose each card is.
        assert "rma_history" in nodes.causes(gate.submit(nodes.dated(nodes.healthy(2, run=9), 0)))
        claim = nodes.with_card(nodes.healthy(8), uuid(8, 0), uuid(0, 0))
        assert nodes.causes(gate.submit(claim)) == ["card_conflict"]
        assert gate.submit(nodes.dated(nodes.healthy(0, run=9), 0))["decision"] == "PROVISION"


@each_release
def test_the_gates_database(release, any_store, tmp_path, request):
    if isinstance(any_store, Path):
        unpack(release, "gate.db")
    elif any_store.startswith("postgresql:"):
        old_stores.fill_postgres(any_store, old_stores.entries_of(release))
    else:
        old_stores.fill_dynamodb(request.getfixturevalue("moto"), any_store, release)
    expect_whole_record(release, any_store, tmp_path)


@each_release
def test_the_gates_backup(release, any_store, tmp_path):
    restored = run(GATE, "restore", unpack(release, "gate.backup"), "--store", any_store)
    assert restored.code == 0, restored.err
    expect_whole_record(release, any_store, tmp_path)


def test_the_migration_keeps_a_nodes_own_failure_and_uncounts_cards_of_no_node(tmp_path):
    entries = old_stores.entries_of(FIXTURES / "stored/0.2.0")

    def edit(group, name, change):
        [entry] = [e for e in entries if (e["group"], e["name"]) == (group, name)]
        value = json.loads(entry["value"])
        change(value)
        entry["value"] = json.dumps(value)
        return value

    replaced = edit("nodes", nodes.name(0), lambda node: node["gpu_uuids"].pop())
    failed = edit("nodes", nodes.name(2), lambda _: None)
    check = {"name": "site_psu", "subject": "node", "status": "FAIL"}
    edit(f"report/{failed['report_id']}", "answer", lambda answer: answer["findings"].append(check))
    old_stores.fill_sqlite(tmp_path / "gate.db", entries)
    with Gate(tmp_path) as gate:
        gate.token = gate.make_token("reader")
        [hold] = gate.get(f"/v1/nodes/{nodes.name(2)}")["holds"]
        assert "site_psu" in hold["reason"] and hold["until"] == "operator"
        [cohort] = gate.get(f"/v1/reports/{replaced['report_id']}/baselines")["cohorts"]
        assert cohort["distributions"][0]["gpus"] == 7  # of 8


def test_reading_an_older_store_leaves_it_to_the_gate_that_is_using_it():
    store, policy = unpack(RELEASES[0], "gate.db"), RELEASES[0] / "policy.yaml"
    for command in (["backup", "b"], ["export", "e"], ["try-policy", "--policy", policy]):
        assert run(GATE, *command, "--store", store).code in (0, 3)
    assert sql(store, "SELECT value FROM items WHERE name = 'format'") == "1"


def sql(store, query):
    if not isinstance(store, Path):
        return old_stores.query_postgres(store, query.replace(" items", " assay_items")).decode()
    with closing(sqlite3.connect(store)) as database:
        return str(database.execute(query).fetchone()[0])


def with_copies(entries, copies):
    """The record, and its first node that many times more, under other names."""
    history = [e for e in entries if e["group"] == f"history/{nodes.name(0)}"]
    ids = [json.loads(each["value"])["report_id"] for each in history]
    names = [nodes.name(0), uuid(0, 0), uuid(0, 1), *ids]
    own = json.dumps([e for e in entries if any(n in e["group"] + e["name"] for n in names)])
    pattern = re.compile("|".join(names))
    for copy in range(copies):
        entries = entries + json.loads(pattern.sub(rf"\g<0>-{copy}", own))
    return entries


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_kill_9_in_the_middle_of_the_migration_loses_nothing(kind, tmp_path, request):
    entries = with_copies(old_stores.entries_of(FIXTURES / "stored/0.2.0"), 150)
    is_sqlite = kind == "sqlite"
    store = tmp_path / "gate.db" if is_sqlite else request.getfixturevalue(kind).new_store()
    (old_stores.fill_sqlite if is_sqlite else old_stores.fill_postgres)(store, entries)

    def progress():
        memories = sql(store, "SELECT count(*) FROM items WHERE name = 'memory'")
        large = sql(
            store, "SELECT count(*) FROM items WHERE name = 'body' AND length(value) > 9999"
        )
        return int(memories), int(large)

    reports, seen = run(GATE, "export", "--store", store, "-").out, [progress()]
    while seen[-1][1] > 0:
        command = [GATE, "serve", "--listen", "127.0.0.1:0", "--store", store]
        with subprocess.Popen(command, env=environment(), stderr=subprocess.DEVNULL) as gate:
            try:
                wait_until(lambda: progress() != seen[-1], "the migration")
            finally:
                gate.kill()
        seen.append(progress())
    nodes_in_all, reports_in_all = seen[-1][0], seen[0][1]
    assert any(0 < memories < nodes_in_all for memories, _ in seen)
    assert any(0 < large < reports_in_all for _, large in seen)

    with Gate(tmp_path, store=store) as gate:
        gate.token = gate.make_token("reader")
        then = [json.loads(e["value"]) for e in entries if e["group"] == "nodes" and "value" in e]
        assert gate.get("/v1/nodes?limit=1000")["nodes"] == sorted(then, key=itemgetter("node_id"))
        assert gate.get(f"/v1/gpus/{uuid(0, 0)}-7")["owners"] == [f"{nodes.name(0)}-7"]
    assert run(GATE, "export", "--store", store, "-").out == reports
    assert len(reports.splitlines()) == reports_in_all > 300


@each_release
def test_reports_and_the_policy(release):
    # The card that 0.1.0 failed has one uncorrectable error, which is a hold until it is reset.
    failed = 3 if release.name == "0.1.0" else 1
    for name, code in [("healthy", 0), ("held", 3), ("failed", failed)]:
        report = unpack(release, f"{name}.json")
        policy = ["--policy", release / "policy.yaml"]
        assert run(GATE, "decide", report, *policy).code == code
        again = run(ASSAY, "combine", report, *policy, "--out", "again.json")
        assert again.code == code, again.err
        assert holds_all_of(
            *(json.loads(Path(p).read_text())["readings"] for p in ("again.json", report))
        )


@each_release
def test_a_snapshot_and_a_recipe(release):
    with_snapshot = release if (release / "snapshot.yaml.gz").exists() else RELEASES[0]
    snapshot, recipe = unpack(with_snapshot, "snapshot.yaml"), unpack(release, "recipe.yaml")
    assert run(ASSAY, "bundle", "-r", recipe).code == 0
    judged = run(ASSAY, "validate", "-r", recipe, "-s", snapshot, "--no-cluster")
    assert "4 passed, 0 failed, 0 could not run" in judged.out


@pytest.mark.parametrize("release", RELEASES[2:], ids=lambda folder: folder.name)
def test_a_certificate(release):
    assert run("tar", "--extract", "--file", unpack(release, "certificate.tar")).code == 0
    verified = run(ASSAY, "verify", "certificate", "--key", "public.pem")
    assert verified.code == 0 and "bear out its decisions" in verified.out, verified.out
