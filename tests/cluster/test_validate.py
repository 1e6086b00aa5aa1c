"""`assay validate` against a real control plane, with stand-ins for GPUs and operators."""

import base64
import json
import signal
import subprocess
from pathlib import Path
from threading import Timer
from xml.etree import ElementTree

import pytest

from rigs import ssh_lab
from rigs.gpu_cluster import add_node
from rigs.pod_logs import after
from rigs.product import ASSAY, environment, wait_until, write_tree
from rigs.recipes import DYNAMO, TRAINING, ask, save

NET, NVLS = "nccl-all-reduce-bw-net", "nccl-all-reduce-bw-nvls"
QUICK = ["--wait", "0", "--image", "rig.test/assay:1", "--json", "-"]
NODE = "/api/v1/nodes/gpu-2"
SKYHOOKS = "skyhook.nvidia.com/v1alpha1"
SKYHOOK = f"/apis/{SKYHOOKS}/skyhooks/no-op"
GATEWAY = "/api/v1/namespaces/agentgateway-system/services/inference-gateway"
OURS = "app.kubernetes.io/managed-by=assay"


def recipe_with(check, flags=None):
    """A GB300 recipe that declares only this check."""
    recipe = ask("recipe", *(flags or (TRAINING if check.startswith("nccl") else DYNAMO)))
    name, phase = next(item for item in recipe["validation"].items() if check in item[1]["checks"])
    others = ({NET, NVLS} - {check}) | (
        {"Deployment.gpu-operator.version"} if "version" not in check else set()
    )
    constraints = [each for each in phase.get("constraints", []) if each["name"] not in others]
    return recipe | {"validation": {name: {"checks": [check], "constraints": constraints}}}


def judge(api, recipe, *flags):
    """The last test of the report, with all that it says as `text`."""
    recipe = recipe_with(recipe) if isinstance(recipe, str) else recipe
    result = api.assay("validate", "-r", save(recipe), *QUICK, *flags)
    assert result.code != 2, result.err
    test = result.json["results"]["tests"][-1]
    assert result.code == {"passed": 0, "failed": 1}.get(test["status"], 3), result.err
    return test["status"], "\n".join(test["stdout"])


def expect(outcome, status, text):
    assert outcome[0] == status and text in outcome[1], outcome


def leftovers(api):
    kinds = "ns,pods,secrets,deployments,hpa,queues,podgroups,computedomains,dynamographdeployments"
    found = json.loads(api.must("kubectl", "get", kinds, "-A", "-l", OURS, "-o", "json"))["items"]
    return [
        each["metadata"]["name"] for each in found if "deletionTimestamp" not in each["metadata"]
    ]


@pytest.mark.parametrize(
    ("flags", "counts"), [(TRAINING, [4, 8, 2]), (DYNAMO, [4, 11, 1])], ids=["training", "dynamo"]
)
def test_from_a_snapshot_to_a_full_report(api, cluster, flags, counts):
    api.must(ASSAY, "snapshot", "-o", "snapshot.yaml")
    api.must(ASSAY, "recipe", "-s", "snapshot.yaml", *flags[-4:], "-o", "recipe.yaml")
    files = ["--junit", "junit.xml", "-o", "ctrf.json", "--evidence-dir", "evidence"]
    result = api.assay(
        "validate",
        "-r",
        "recipe.yaml",
        "-s",
        "snapshot.yaml",
        "--image",
        "a:1",
        "-n",
        f"new-{counts[1]}",
        *files,
    )
    assert result.code == 0, result.out + result.err

    report = json.loads(Path("ctrf.json").read_text())["results"]
    suites = [test["suite"][0] for test in report["tests"]]
    assert [suites.count(p) for p in ("deployment", "conformance", "performance")] == counts
    assert report["summary"]["passed"] == len(suites) and all(t["stdout"] for t in report["tests"])
    assert len(ElementTree.parse("junit.xml").findall(".//testcase")) == len(suites)
    assert "Skyhook no-op is ready" in Path("evidence/expected-resources.txt").read_text()
    assert "growing it was not tried" in result.out
    wait_until(lambda: not leftovers(api), "the clean-up")


def workload(place):
    namespace, name = place.split("/")
    return f"/apis/apps/v1/namespaces/{namespace}/deployments/{name}"


def ranges(*cidrs):
    return {"spec": {"loadBalancerSourceRanges": list(cidrs)}}


STOPPED = {"spec": {"replicas": 0}}
OLD = {"metadata": {"labels": {"app.kubernetes.io/version": "v25.3.0"}}}
UNTUNED = {"key": "skyhook.nvidia.com", "value": "runtime-required", "effect": "NoSchedule"}
POLICY = "/apis/nvidia.com/v1/clusterpolicies/cluster-policy"


@pytest.mark.parametrize(
    ("check", "path", "patch", "text"),
    [
        ("operator-health", workload("gpu-operator/gpu-operator"), STOPPED, "no pod labelled"),
        ("gpu-operator-version", workload("gpu-operator/gpu-operator"), OLD, "is v25.3.0"),
        ("expected-resources", workload("nvsentinel/labeler"), STOPPED, "labeler has no pods"),
        ("expected-resources", SKYHOOK, {"status": {"status": "erroring"}}, "is erroring"),
        ("expected-resources", NODE, {"spec": {"taints": [UNTUNED]}}, "is still on gpu-2"),
        ("platform-health", workload("cert-manager/cert-manager"), STOPPED, "has no pods"),
        ("gpu-operator-health", POLICY, {"status": {"state": "notReady"}}, "is notReady"),
        (
            "dra-support",
            workload("nvidia-dra-driver/nvidia-dra-driver-gpu-controller"),
            STOPPED,
            "has no pods",
        ),
        ("gang-scheduling", workload("kai-scheduler/binder"), STOPPED, "binder has no pods"),
        ("inference-gateway", GATEWAY, ranges(), "open to everyone"),
        ("inference-gateway", GATEWAY, ranges("0.0.0.0/1", "128.0.0.0/1"), "to the internet"),
        ("inference-gateway", GATEWAY, ranges("10.0.0.0/8", "172.0.0.0/8"), "172.0.0.0/8, beyond"),
        (
            "inference-gateway",
            workload("agentgateway-system/inference-gateway"),
            STOPPED,
            "0 ready endpoints",
        ),
        (
            "check-nvidia-smi",
            f"{NODE}/status",
            {"status": {"allocatable": {"nvidia.com/gpu": "3"}}},
            "offers 3 of its 4",
        ),
        (
            NET,
            f"{NODE}/status",
            {"status": {"allocatable": {"vpc.amazonaws.com/efa": "0"}}},
            "offers no vpc",
        ),
    ],
)
def test_a_broken_object_fails_its_check(api, cluster, check, path, patch, text):
    with cluster.changed(path, patch):
        expect(judge(api, check), "failed", text)


@pytest.mark.parametrize(
    ("check", "fault", "text"),
    [
        ("check-nvidia-smi", "no CUDA on gpu-2", "gpu-2: nvidia-smi shows an error"),
        ("check-nvidia-smi", "pods never start", "nvidia-smi on gpu-1: Pending"),
        ("dra-support", "pods fail", "claims an IMEX channel: Failed"),
        ("dra-support", "no channel", "got none"),
        ("accelerator-metrics", "no GPU metrics", "no sample of DCGM_FI_DEV_GPU_UTIL"),
        ("ai-service-metrics", "no GPU metrics", "has no data"),
        ("pod-autoscaling", "no GPU metrics", "has no data"),
        ("pod-autoscaling", "no power", "did not scale up"),
        ("gang-scheduling", "gangs are split", "2 of 3 pods of a gang that cannot fit were bound"),
        ("gang-scheduling", "gangs wait", "a gang of 2 that fits was not bound"),
        (
            "robust-controller",
            "webhook admits all",
            "an invalid DynamoGraphDeployment was accepted",
        ),
        ("secure-accelerator-access", "GPUs leak to main", "asks for none sees /dev/nvidia2"),
        (
            "secure-accelerator-access",
            "GPUs leak to sibling",
            "sibling container sees /dev/nvidia2",
        ),
        (NET, "sockets", "Socket"),
        (NET, "wrong values", "nccl_values"),
        (NET, "pods fail", "the worker on gpu-1 did not come up"),
        (NVLS, "no NVLS", "nccl_transport"),
    ],
)
def test_a_fault_fails_its_check_and_leaves_nothing(api, cluster, check, fault, text):
    cluster.stand_ins.faults = {fault}
    waits = fault in ("pods never start", "no power", "gangs wait")
    expect(judge(api, check, "--timeout", "2s" if waits else "1m"), "failed", text)
    wait_until(lambda: not leftovers(api), "the clean-up")


def test_a_terminating_skyhook_fails_beside_a_stale_complete_one(api, cluster):
    done = {"status": "complete"}
    api.call("PATCH", SKYHOOK, {"metadata": {"finalizers": ["rig.test/hold"]}})
    api.call("DELETE", SKYHOOK)
    with cluster.holding(api.create(SKYHOOKS, "Skyhook", "tuning", status=done)):
        outcome = judge(api, "expected-resources")
    api.call("PATCH", SKYHOOK, {"metadata": {"finalizers": None}})
    empty = judge(api, "expected-resources")
    api.create(SKYHOOKS, "Skyhook", "no-op", status=done)
    expect(outcome, "failed", "Skyhook no-op is being deleted")
    expect(empty, "failed", "found no Skyhook")


def test_a_stuck_rollout_is_not_ready(api, cluster):
    nowhere = {"spec": {"template": {"spec": {"nodeName": None, "nodeSelector": {"no": "where"}}}}}
    with cluster.changed(workload("gpu-operator/gpu-operator"), nowhere):
        for check in ("platform-health", "gpu-operator-version"):
            expect(judge(api, check), "failed", "has not finished rolling out")
    api.must("kubectl", "rollout", "status", "-n", "gpu-operator", "deployment/gpu-operator")


def test_one_good_moment_is_no_pass(api, cluster):
    recipe = recipe_with("gpu-operator-health")
    with cluster.changed(POLICY, {"status": {"state": "notReady"}}):
        for seconds, state in [(1, "ready"), (3.5, "notReady")]:
            Timer(seconds, api.call, ["PATCH", POLICY, {"status": {"state": state}}]).start()
        assert api.assay("validate", "-r", save(recipe), "--wait", "3s").code == 1


def test_each_nvlink_domain_has_its_own_run(api, cluster):
    with cluster.holding(*cluster.add_gpu_node("gpu-3"), *cluster.add_gpu_node("gpu-4")):
        api.must("kubectl", "label", "node", "gpu-3", "gpu-4", "nvidia.com/gpu.clique=b.1")
        status, text = judge(api, NVLS, "-n", "named")
    assert (status, text.count("841 GB/s over 2 nodes")) == ("passed", 2), text


def with_health_check(*operations):
    recipe = recipe_with("expected-resources")
    test = {"kind": "Test", "spec": {"steps": [{"name": "mine", "try": list(operations)}]}}
    recipe["componentRefs"][0]["healthCheckAsserts"] = json.dumps(test)
    return recipe


@pytest.mark.parametrize(
    ("operation", "kind", "namespace", "more", "status"),
    [
        ("assert", "Service", "monitoring", {}, "passed"),
        ("assert", "Service", "cert-manager", {}, "failed"),
        ("assert", "Node", "any", {}, "passed"),
        ("error", "Pod", "monitoring", {"status": {"phase": "Running"}}, "failed"),
        ("error", "Pod", "monitoring", {"status": {"phase": "Failed"}}, "passed"),
        ("error", "Pood", "monitoring", {}, "failed"),
        ("assert", "Pod", "monitoring", {"(keys(@))": []}, "other"),
        ("script", "Pod", "monitoring", {}, "other"),
    ],
)
def test_health_checks(api, cluster, operation, kind, namespace, more, status):
    resource = {"apiVersion": "v1", "kind": kind, "metadata": {"namespace": namespace}} | more
    assert judge(api, with_health_check({operation: {"resource": resource}}))[0] == status


def test_a_queue_that_cannot_be_made_is_a_failure(api, cluster):
    rule = {
        "apiGroups": ["*"],
        "apiVersions": ["*"],
        "operations": ["CREATE"],
        "resources": ["queues"],
    }
    webhook = {
        "name": "queues.rig.test",
        "rules": [rule],
        "clientConfig": {"url": "https://127.0.0.1:1"},
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    kind = ("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration")
    with cluster.holding(api.create(*kind, "queues", webhooks=[webhook])):
        expect(judge(api, "gang-scheduling"), "failed", "cannot create a queue")


def test_the_trainers_webhook_is_tried_too(api, cluster):
    recipe = ask("recipe", *TRAINING) | {
        "validation": {"conformance": {"checks": ["robust-controller"]}}
    }
    expect(judge(api, recipe), "passed", "an invalid TrainJob was refused")


def test_node_groups_and_karpenter(api, cluster):
    bare = {"metadata": {"labels": {"eks.amazonaws.com/nodegroup": None}}}
    with cluster.changed(NODE, bare), cluster.changed("/api/v1/nodes/gpu-1", bare):
        expect(judge(api, "cluster-autoscaling"), "failed", "no GPU node has the label")

    pool = {"karpenter.sh/nodepool": "gpus"}
    with (
        cluster.holding(api.create("karpenter.sh/v1", "NodePool", "gpus")),
        cluster.changed(NODE, {"metadata": {"labels": pool}}),
    ):
        expect(
            judge(api, "cluster-autoscaling", "--timeout", "1s"),
            "failed",
            "no GPU pod ran on a new node",
        )
        run = start(api, "cluster-autoscaling")
        with cluster.holding(add_node(api, "gpu-new", labels=pool)):
            assert "a GPU pod ran on the new node gpu-new" in run.communicate(timeout=60)[0]


@pytest.mark.parametrize(
    ("check", "gbps", "status"),
    [
        (NVLS, 841, "passed"),
        (NVLS, 700, "passed"),
        (NVLS, 699, "failed"),
        (NET, 44, "passed"),
        (NET, 39.9, "failed"),
    ],
)
def test_a_floor_means_the_number_written(api, cluster, check, gbps, status):
    cluster.stand_ins.gbps = dict.fromkeys(["net", "nvls"], gbps)
    expect(judge(api, check), status, f"{gbps} GB/s over 2 nodes")
    worker = cluster.stand_ins.started[0]["spec"]
    limits = worker["containers"][0]["resources"]["limits"]
    assert limits == {"nvidia.com/gpu": "4"} | (
        {"vpc.amazonaws.com/efa": "4"} if check == NET else {}
    )
    assert ("resourceClaims" in worker) == (check == NVLS)


def test_the_launchers_key_opens_a_real_sshd(api, cluster, need):
    """Runs a worker's own command, and connects as mpirun is told to."""
    need(ssh_lab.why_unavailable())
    judge(api, NVLS, "--no-cleanup")
    worker, *_, launcher = cluster.stand_ins.started
    namespace = worker["metadata"]["namespace"]
    [secret] = api.items(f"/api/v1/namespaces/{namespace}/secrets")
    api.must("kubectl", "delete", "namespace", namespace)
    files = {
        f"etc/assay-ssh/{name}": base64.b64decode(text) for name, text in secret["data"].items()
    }
    users = "root:x:0:0::/:/bin/sh\nsshd:x:901:65534::/:/bin/false\n"
    write_tree(Path(), files | {"etc/passwd": users, "etc/shadow": "root:*:1::::::\n"})
    Path("etc/assay-ssh/key").chmod(0o400)
    serve = worker["spec"]["containers"][0]["command"][2].replace(
        "/usr/sbin/sshd", str(ssh_lab.SSHD)
    )
    connect = after(launcher["spec"]["containers"][0]["command"], "plm_rsh_args")
    script = f"""mount -t overlay none -o lowerdir=$PWD/etc:/etc /etc; mount -t tmpfs none /run
        ({serve}) & ssh {connect} 127.0.0.1 echo reached"""
    assert api.must("unshare", "-mpf", "--kill-child", "sh", "-ec", script) == "reached\n"


def test_profiles_and_floors_by_shape(api, cluster):
    recipe = recipe_with(NET)
    constraints = recipe["validation"]["performance"]["constraints"]
    constraints.append({"name": f"{NET}@4GPU", "value": ">= 45"})
    expect(judge(api, recipe), "failed", "the floor is 45")
    constraints.append({"name": f"{NET}@p6e-gb300.36xlarge", "value": ">= 43"})
    expect(judge(api, recipe), "passed", "the floor is 43")
    constraints[:] = [each for each in constraints if "profile" not in each["name"]]
    expect(judge(api, recipe), "other", "no benchmark profile gb300/eks")

    plain = [("nccl-all-reduce-bw", ">= 300"), ("nccl-benchmark-profile", "h100/eks")]
    recipe["validation"]["performance"] = {
        "checks": [plain[0][0]],
        "constraints": [{"name": n, "value": v} for n, v in plain],
    }
    expect(judge(api, recipe), "failed", "the floor is 300")
    cluster.stand_ins.gbps["net"] = 310
    expect(judge(api, recipe), "passed", "310 GB/s")


def test_a_slow_run_is_narrowed_to_its_node(api, cluster):
    with cluster.holding(*(path for i in range(3, 9) for path in cluster.add_gpu_node(f"gpu-{i}"))):
        cluster.stand_ins.slow_nodes = {"gpu-6"}
        status, text = judge(api, NET)
    summary = text.splitlines()[-1]
    assert status == "failed" and summary.count("gpu-") == 1 and "gpu-6" in summary, text


def test_busy_gpus_are_left_alone_and_are_no_pass(api, cluster):
    container = {"name": "a", "image": "a", "resources": {"limits": {"nvidia.com/gpu": "4"}}}
    spec = {"nodeName": "gpu-2", "containers": [container]}
    with cluster.holding(api.create("v1", "Pod", "default/training", spec=spec)):
        expect(judge(api, "check-nvidia-smi"), "other", "gpu-2 was not tested")
        expect(judge(api, NET), "other", "gpu-2 has GPUs in use")
    expect(judge(api, NET, "--node-selector", "kubernetes.io/hostname=gpu-1"), "other", "needs two")


@pytest.mark.parametrize(
    ("serving", "status", "text"),
    [
        ({}, "passed", "82000 tokens/s, first token in 700 ms at p99, from 512 streams"),
        ({512: (20_769, 33_320)}, "failed", "the frontend is swamped"),
        ({512: (30_000, 900), 256: (29_000, 500)}, "failed", "the workers are the limit"),
        ({512: (82_000, 2001)}, "failed", "inference_ttft"),
    ],
)
def test_inference(api, cluster, serving, status, text):
    cluster.stand_ins.serving = serving
    expect(judge(api, "inference-perf"), status, text)
    assert cluster.stand_ins.started[0]["spec"]["services"]["VllmDecodeWorker"]["replicas"] == 4


def start(api, check, *flags):
    """Returns once its first pod exists."""
    command = [ASSAY, "validate", "-r", save(recipe_with(check)), *QUICK, *flags]
    process = subprocess.Popen(
        command, env=environment(**api.variables), stdout=subprocess.PIPE, text=True
    )
    wait_until(lambda: api.items(f"/api/v1/pods?labelSelector={OURS}"), "a pod")
    return process


@pytest.mark.parametrize("flags", [[], ["-n", "default"]])
def test_ctrl_c_cleans_up_and_still_reports(api, cluster, flags):
    cluster.stand_ins.faults = {"pods never start"}
    process = start(api, NVLS, *flags)
    process.send_signal(signal.SIGINT)
    report = json.loads(process.communicate(timeout=60)[0])
    assert (process.returncode, report["results"]["tests"][-1]["status"]) == (3, "other")
    assert leftovers(api) == []
    assert api.call("GET", "/api/v1/namespaces/default")["status"]["phase"] == "Active"


def test_what_cannot_be_checked_is_no_pass(api, cluster, tmp_path):
    def declaring(**phase):
        return ask("recipe", *TRAINING) | {"validation": {"conformance": phase}}

    expect(judge(api, declaring(checks=["platform-helth"])), "other", "platform-health")
    expect(judge(api, declaring(checks=["inference-gateway"])), "other", "does not apply")
    expect(judge(api, declaring()), "other", "declares no check")
    floor = [{"name": NET, "value": ">= 1"}]
    expect(
        judge(api, declaring(checks=["platform-health"], constraints=floor)), "other", "enforces"
    )
    expect(judge(api, "dra-support", "--read-only"), "skipped", "read-only")
    expect(judge(api, "operator-health", "--no-cluster"), "skipped", "--no-cluster")
    empty = save({"kind": "Snapshot", "measurements": []}, "empty.json")
    expect(judge(api, "operator-health", "-s", empty), "skipped", "readiness did not pass")
    weak = api.write_kubeconfig(tmp_path / "weak", {"token": "weak"})
    api.must(ASSAY, "snapshot", "-o", "snapshot.yaml")
    expect(judge(api, "operator-health", "-k", weak, "-s", "snapshot.yaml"), "other", "forbidden")
    assert cluster.stand_ins.started == []


@pytest.mark.parametrize(
    ("path", "patch", "text"),
    [
        (
            f"{NODE}/status",
            {"status": {"nodeInfo": {"kernelVersion": "5.15.0"}}},
            "got 5.15.0 on gpu-2",
        ),
        (NODE, {"metadata": {"labels": {"nvidia.com/gpu.product": "NVIDIA-H100"}}}, "is for gb300"),
    ],
)
def test_one_odd_node_fails_readiness(api, cluster, path, patch, text):
    with cluster.changed(path, patch):
        result = api.assay("validate", "-r", save(recipe_with("operator-health")))
    assert result.code == 1 and text in result.out and "readiness did not pass" in result.out
