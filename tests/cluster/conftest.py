import pytest

from rigs import kube
from rigs.gpu_cluster import GpuCluster
from rigs.recipes import DYNAMO, TRAINING, ask


@pytest.fixture(scope="module")
def api(tmp_path_factory, need):
    need(kube.why_unavailable())
    with kube.ControlPlane(tmp_path_factory.mktemp("kube")) as running:
        yield running


@pytest.fixture(scope="module")
def deployed(api):
    return GpuCluster(api, [ask("recipe", *flags) for flags in (TRAINING, DYNAMO)])


@pytest.fixture
def cluster(deployed):
    deployed.stand_ins.reset()
    return deployed


@pytest.fixture(scope="session")
def helm(need):
    need(None if (kube.BIN / "helm").exists() else kube.why_unavailable())
    return kube.BIN / "helm"
