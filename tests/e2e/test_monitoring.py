"""The metrics, the alert rules and the dashboard's queries, under Prometheus and Alertmanager."""

import json
import re
import subprocess
import urllib.parse
import urllib.request
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from rigs.product import (
    FIXTURES,
    ROOT,
    SERVERS,
    Gate,
    free_port,
    run,
    wait_until,
    why_no_namespaces,
    write_tree,
)
from rigs.watching import WatchedNode, gate_policy, scrape, xid

RULES = ROOT / "deploy/prometheus/assay.rules.yml"
DASHBOARD = ROOT / "deploy/grafana/assay.json"
BIN = SERVERS / "usr/bin"


@pytest.fixture(autouse=True)
def has_prometheus(need):
    need(None if (BIN / "prometheus-alertmanager").exists() else "Prometheus is not unpacked")


@pytest.fixture
def watched(tmp_path):
    """A provisioned node with an InfiniBand port, and its gate."""
    port = {"state": "4: ACTIVE", "phys_state": "5: LinkUp", "counters/symbol_error": "3"}
    write_tree(tmp_path / "sys/class/infiniband/mlx5_0/ports/1", port)
    with Gate(tmp_path, gate_policy(tmp_path)) as gate, WatchedNode(tmp_path) as node:
        gate.submit(node.onboarding())
        node.start("--endpoint", gate.url, "--sysfs", tmp_path / "sys")
        node.wait_for_line("The gate says PROVISION")
        yield node, gate


def ask(port, path):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with suppress(OSError), opener.open(f"http://127.0.0.1:{port}{path}", timeout=10) as reply:
        return json.load(reply)


def queries():
    panels = json.loads(DASHBOARD.read_text())["panels"]
    return [each["expr"].replace("$instance", ".*") for p in panels for each in p["targets"]]


def test_the_rules_pass_their_tests():
    tests = FIXTURES / "prometheus/assay.test.yml"
    result = run(BIN / "promtool", "test", "rules", tests)
    assert result.code == 0, result.out + result.err
    alerts = re.findall(r"alert: (\w+)", RULES.read_text())
    assert [name for name in alerts if f'"{name}"' not in tests.read_text()] == []
    page = (ROOT / "docs/monitoring.md").read_text()
    assert [name for name in alerts if f"`{name}`" not in page] == []


def test_the_metrics_pass_promtool_and_hold_all_that_is_asked_of_them(watched):
    node, gate = watched
    node.write_log(xid(79) + '[ 9.0] EDAC MC0: 1 UE error on a"b\\c (x)\n')
    node.wait_for_line("The gate says RMA")
    pages = [scrape(node.address), gate.get("/metrics"), gate.get("/metrics/nodes")]
    for page in pages:
        checked = run(BIN / "promtool", "check", "metrics", stdin=page)
        assert checked.code == 0, checked.err
    served = set(re.findall(r"# TYPE (\w+)", "".join(pages)))
    assert set(re.findall(r"assay_\w+", RULES.read_text() + DASHBOARD.read_text())) <= served
    manual = (ROOT / "docs/monitoring.md").read_text()
    own = re.findall(r"# TYPE assay_(\w+)", pages[0] + pages[2])
    assert [name for name in own if f"`{name}`" not in manual] == []


def test_a_planted_fault_reaches_alertmanager(watched, need):
    need(why_no_namespaces())
    # Debian's Alertmanager wants its templates where the package would have put them.
    mount = (
        f'mount -t overlay none -o lowerdir={SERVERS}/usr/share:/usr/share /usr/share; exec "$@"'
    )
    node, gate = watched
    prometheus, alertmanager = free_port(), free_port()

    def at(address):
        return {"static_configs": [{"targets": [address]}]}

    configuration = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(RULES)],
        "alerting": {"alertmanagers": [at(f"127.0.0.1:{alertmanager}")]},
        "scrape_configs": [
            {"job_name": "watch"} | at(node.address),
            {"job_name": "gate"} | at(f"127.0.0.1:{gate.port}"),
            {"job_name": "nodes", "metrics_path": "/metrics/nodes"} | at(f"127.0.0.1:{gate.port}"),
        ],
    }
    Path("prometheus.yml").write_text(json.dumps(configuration))
    Path("alertmanager.yml").write_text("{route: {receiver: none}, receivers: [{name: none}]}")
    servers = {
        "prometheus": (prometheus, "--storage.tsdb.path=series"),
        "prometheus-alertmanager": (alertmanager, "--storage.path=. --cluster.listen-address="),
    }

    def query(expression):
        return ask(prometheus, f"/api/v1/query?query={urllib.parse.quote(expression)}")

    def alerts():
        return {e["labels"]["alertname"]: e for e in ask(alertmanager, "/api/v2/alerts") or []}

    with ExitStack() as stack:
        for name, (port, flags) in servers.items():
            config = f"--config.file={name.split('-')[-1]}.yml"
            command = ["unshare", "-m", "sh", "-ec", mount, "-", BIN / name, config, *flags.split()]
            command += [f"--web.listen-address=127.0.0.1:{port}"]
            with Path(f"{name}.log").open("w") as log:
                process = stack.enter_context(subprocess.Popen(command, stderr=log))
            stack.callback(process.kill)
        wait_until(lambda: "'3'" in str(query("sum(up)")), "three scrapes", 60)
        assert alerts() == {}
        node.write_log(xid(79))
        wait_until(lambda: len(alerts()) == 2, "the alerts", 90)
        assert alerts()["AssayNodeRma"]["annotations"]["summary"] == "n1 has faulty hardware"
        assert alerts()["AssayHardwareFault"]["labels"]["subject"] == "GPU 0"
        # Only a fleet with a past has errors that grow.
        for each in [each for each in queries() if "errors" not in each]:
            wait_until(lambda each=each: query(each)["data"]["result"], each)
