"""Which nodes a validation looks at, and those that must not slip past it."""

import pytest

from rigs.gpu_cluster import add_node
from rigs.recipes import save
from rigs.validating import NODE, QUICK, expect, judge, recipe_with

SMI = "check-nvidia-smi"
TYPE = "node.kubernetes.io/instance-type"


def labels(**values):
    return {"metadata": {"labels": {f"nvidia.com/gpu.{k}": v for k, v in values.items()}}}


@pytest.mark.parametrize(
    ("patch", "text"),
    [
        (labels(count="5"), "gpu-2 offers 4 of its 5"),
        (labels(count="3", replicas="2"), "gpu-2 offers 4 of its 6"),
        (
            {"spec": {"taints": [{"key": "assay/gate", "value": "rma", "effect": "NoSchedule"}]}},
            "gpu-2 has the taint assay/gate",
        ),
    ],
)
def test_a_node_that_says_it_is_unfit_fails(api, cluster, patch, text):
    with cluster.changed(NODE, patch):
        expect(judge(api, SMI), "failed", text)


@pytest.mark.parametrize("gpus", [0, 3])
def test_fewer_gpus_than_its_instance_type_has_is_no_pass(api, cluster, gpus):
    with cluster.holding(add_node(api, "gpu-3", gpus, {TYPE: "p6e-gb300.36xlarge"})):
        expect(
            judge(api, SMI), "other", f"gpu-3: {gpus} GPUs, where another p6e-gb300.36xlarge has 4"
        )


def test_a_type_that_takes_any_number_of_gpus_is_not_compared(api, cluster):
    custom = {TYPE: "custom-16-65536"}
    nodes = [add_node(api, f"any-{gpus}", gpus, custom, provider="gce") for gpus in (0, 1)]
    with cluster.holding(*nodes):
        expect(judge(api, SMI), "passed", "on 3 nodes")


@pytest.mark.parametrize(
    ("path", "patch", "text"),
    [
        (NODE, labels(product=None), "no GPU model on gpu-2"),
        (
            f"{NODE}/status",
            {"status": {"allocatable": {"vpc.amazonaws.com/efa": "0"}}},
            "no fabric on gpu-2",
        ),
    ],
)
def test_a_criterion_that_a_node_does_not_show_is_no_pass(api, cluster, path, patch, text):
    with cluster.changed(path, patch):
        result = api.assay("validate", "-r", save(recipe_with("operator-health")), *QUICK)
    assert result.code == 3 and text in result.out


def test_a_model_that_no_node_shows_is_no_pass(api, cluster):
    unlabelled = labels(product=None)
    with cluster.changed(NODE, unlabelled), cluster.changed("/api/v1/nodes/gpu-1", unlabelled):
        result = api.assay("validate", "-r", save(recipe_with(SMI)), *QUICK)
    assert result.code == 3 and "shows no GPU model" in result.out


def test_readiness_leaves_out_cordoned_and_excluded_nodes(api, cluster):
    recipe = recipe_with("operator-health")
    old = add_node(api, "gpu-3", osImage="Ubuntu 22.04.5 LTS")
    with cluster.holding(old):
        assert api.assay("validate", "-r", save(recipe), *QUICK).code == 1
        with cluster.changed(old, {"spec": {"unschedulable": True}}):
            expect(judge(api, recipe), "passed", "ready")
        recipe["validation"]["readiness"] = {"nodeSelection": {"excludeNodes": ["gpu-3"]}}
        expect(judge(api, recipe), "passed", "ready")
