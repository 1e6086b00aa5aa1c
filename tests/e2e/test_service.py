"""The gate as a service: metrics, logs, shutdown, the webhook and slow clients."""

import hmac
import http.client
import json
import socket
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from rigs.listener import Listener
from rigs.nodes import failed, healthy, held, name
from rigs.product import DEMO_POLICY, Gate, wait_until

SECRET = "sixteen characters or more"


def test_metrics_and_logs_are_well_formed(gate):
    gate.submit(healthy(1))
    gate.submit(healthy(1))
    gate.submit({"node_id": "n", "checks": [{"name": 'a"b\\', "status": "FAIL"}]})
    gate.request("/validate", b"{}")
    samples = {
        (sample.name.removeprefix("assay_gate_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(gate.get("/metrics"))
        for sample in family.samples
    }
    assert samples["decisions_total", "PROVISION"] == samples["nodes", "RMA"] == 1
    assert samples["cause_nodes", 'a"b\\'] == samples[("store_up",)] == 1
    assert samples["requests_total", "/validate", "200"] == 3
    assert samples["request_seconds_bucket", "+Inf"] == samples[("request_seconds_count",)] == 4
    lines = [json.loads(line) for line in gate.log.read_text().splitlines()]
    assert [(line["status"], line["error"]) for line in lines if "error" in line] == [
        (400, "'node_id' is missing")
    ]


def test_shutdown_finishes_what_it_has_begun(gate):
    with (
        closing(sqlite3.connect(gate.store)) as blocker,
        socket.create_connection(("127.0.0.1", gate.port)) as idle,
        ThreadPoolExecutor(1) as pool,
    ):
        blocker.execute("BEGIN IMMEDIATE")
        sent = pool.submit(gate.submit, healthy(1))
        time.sleep(0.7)
        gate.process.terminate()
        assert idle.recv(1) == b"" and not sent.done()
        blocker.rollback()
        assert sent.result()["decision"] == "PROVISION"
    assert gate.process.wait(5) == 0
    assert json.loads(gate.log.read_text().splitlines()[-1])["message"] == "stopped"


def test_slow_clients_cannot_use_up_the_connections(tmp_path):
    with (
        Gate(tmp_path, DEMO_POLICY, prefix=["prlimit", "--nofile=256"]) as gate,
        ExitStack() as stack,
    ):
        for number in range(600):
            client = stack.enter_context(socket.create_connection(("127.0.0.1", gate.port)))
            client.sendall(
                b"POST /validate HTTP/1.1\r\nContent-Length: 99\r\n\r\n{"[: 9 + number % 40]
            )
        assert gate.submit(healthy(1))["decision"] == "PROVISION"


def test_a_strangers_large_body_is_refused_unread(gate):
    gate.make_token("reader")
    with socket.create_connection(("127.0.0.1", gate.port)) as client:
        client.sendall(b"POST /validate HTTP/1.1\r\nContent-Length: 8000000\r\n\r\n")
        assert client.recv(99).startswith(b"HTTP/1.1 401 ")


def test_one_connection_carries_chunks_a_head_and_nonsense(gate):
    client = http.client.HTTPConnection("127.0.0.1", gate.port)
    text = json.dumps(healthy(1)).encode()
    client.request("POST", "/validate", iter([text[:999], text[999:]]), {"Expect": "100-continue"})
    assert json.load(client.getresponse())["decision"] == "PROVISION"
    client.request("HEAD", "/healthz")
    assert client.getresponse().read() == b""
    client.sock.sendall(b"\x16\x03 nonsense\r\n\r\n")
    assert client.sock.recv(99).startswith(b"HTTP/1.1 400 ")


def with_webhook(folder, receiver):
    Path("secret").write_text(SECRET + "\n")
    flags = ["--webhook", f"http://{receiver.address}/hook", "--webhook-secret-file", "secret"]
    return Gate(folder, DEMO_POLICY, flags=flags)


def test_each_changed_decision_is_announced_and_signed(tmp_path):
    with Listener(lambda _: (204,)) as receiver, with_webhook(tmp_path, receiver) as gate:
        for report in (
            held(1),
            held(1, run=1),
            healthy(1, run=0) | {"report_id": "late"},
            failed(1, run=2),
        ):
            gate.submit(report)
        gate.fleet("override", name(1), "--decision", "PROVISION", "--reason", "why")
        posts = [receiver.next_post() for _ in range(3)]
    assert receiver.posts.empty()
    for post in posts:
        fields = dict(part.split("=") for part in post.headers["X-Assay-Signature"].split(","))
        signed = fields["t"].encode() + b"." + post.body
        assert fields["v1"] == hmac.new(SECRET.encode(), signed, "sha256").hexdigest()
    bodies = [json.loads(post.body) for post in posts]
    assert [
        (body.get("previous"), body["decision"], body["action"], body["sequence"])
        for body in bodies
    ] == [
        (None, "HOLD", "report", 1),
        ("HOLD", "RMA", "report", 3),
        ("RMA", "PROVISION", "override", 4),
    ]


def test_an_announcement_outlives_a_broken_receiver_and_a_crash(tmp_path):
    status = 500
    with Listener(lambda _: (status,)) as receiver:
        with with_webhook(tmp_path, receiver) as gate:
            gate.submit(failed(1))
            refused = receiver.next_post()
            wait_until(lambda: "was not sent: HTTP 500" in gate.log.read_text(), "the warning")
            gate.process.kill()
        status = 200
        with with_webhook(tmp_path, receiver):
            while (taken := receiver.next_post()).status != 200:
                pass
    assert (taken.body, taken.headers["X-Assay-Delivery"]) == (
        refused.body,
        refused.headers["X-Assay-Delivery"],
    )
