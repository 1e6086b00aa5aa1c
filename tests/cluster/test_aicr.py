"""Against what AICR v0.11.1 printed for its own catalog, where ASSAY_AICR names that data."""

import csv
import json
import os
from pathlib import Path

import pytest
import yaml

from rigs.product import ASSAY, run
from rigs.recipes import flat, overlay, site

pytestmark = pytest.mark.skipif("ASSAY_AICR" not in os.environ, reason="ASSAY_AICR is not set")
AICR = Path(os.environ.get("ASSAY_AICR", "")).resolve()
INDEX = AICR / "expected/index.tsv"
ROWS = list(csv.DictReader(INDEX.open(), delimiter="\t")) if INDEX.exists() else []
ARGUMENTS = {row["file"]: row["arguments"].split() for row in ROWS}

UNANSWERED = "no overlay answers"  # newer: every criterion must be named by an applied overlay
EXCLUDED = "does not meet the overlays"  # newer: a failed leaf takes its chain with it
REFUSED = {
    "recipes/h100-only.yaml": UNANSWERED,
    "recipes/h100-eks-kubeflow-without-os.yaml": UNANSWERED,
    "recipes/gke-without-os.yaml": UNANSWERED,
    "recipes/aliases.yaml": UNANSWERED,
    "recipes/snapshot-gb200.yaml": UNANSWERED,
    "recipes/snapshot-b200-no-gpu-seen.yaml": UNANSWERED,
    "recipes/snapshot-h100-old-kubernetes.yaml": EXCLUDED,
    "recipes/snapshot-gke-dynamo-excluded.yaml": EXCLUDED,
    "recipes/snapshot-excluded-yet-applied.yaml": EXCLUDED,  # and the fault of its name
}


def newer_rule(file, path, ours, theirs):
    """The rule that explains a difference, or None."""
    if path.endswith(".healthCheckAsserts") and theirs == "absent":
        return "health checks are filled from the registry"
    if path.endswith("storageSpec.emptyDir") and (ours, theirs) == ("absent", None):
        return "null deletes the key that it meets"
    united = path == ".validation.conformance.checks" and set(ours) >= set(theirs)
    return "a phase's checks unite" if united and "kind-inference" in file else None


def differences(file, ours, theirs):
    a, b = flat(ours), flat(theirs)
    pairs = {path: (a.get(path, "absent"), b.get(path, "absent")) for path in {*a, *b}}
    pairs.pop(".metadata.version", None)
    return {
        path: pair
        for path, pair in pairs.items()
        if pair[0] != pair[1] and not newer_rule(file, path, *pair)
    }


def replay(file, output="DIR"):
    words = [output if word == "DIR" else word for word in ARGUMENTS[file]]
    return run(ASSAY, *words, "--catalog", "catalog", cwd=AICR)


@pytest.mark.parametrize("file", [f for f in ARGUMENTS if f.startswith(("recipes", "values"))])
def test_a_recipe_or_its_values(file):
    result = replay(file)
    if file in REFUSED:
        assert result.code == 2 and REFUSED[file] in result.err
    else:
        theirs = yaml.safe_load((AICR / "expected" / file).read_text())
        assert differences(file, yaml.safe_load(result.out), theirs) == {}


def test_the_helm_bundle(helm, tmp_path):
    assert replay("bundle/helm/", tmp_path).code == 0
    theirs = AICR / "expected/bundle/helm"
    for path in theirs.glob("*/values.yaml"):
        name = path.parent.name
        [folder] = tmp_path.glob(f"???-{name}")
        ours = yaml.safe_load((folder / "values.yaml").read_text())
        ours = ours[name] if (folder / "Chart.yaml").exists() else ours
        assert differences(name, ours, yaml.safe_load(path.read_text())) == {}, name
    manifests = list(theirs.glob("*/manifests/*"))
    assert len(manifests) == 3
    for path in manifests:
        name = path.parents[1].name
        [template] = tmp_path.glob(f"???-{name}*/templates/{path.name}")
        call = next(
            line
            for line in (tmp_path / "deploy.sh").read_text().splitlines()
            if line.endswith(template.parents[1].name)
        )
        rendered = run(
            helm,
            "template",
            template.parents[1],
            "-n",
            call.split()[2],
            "-s",
            f"templates/{path.name}",
        )
        assert [*filter(None, yaml.safe_load_all(rendered.out))] == [
            *filter(None, yaml.safe_load_all(path.read_text()))
        ], rendered.err


def test_the_argo_bundle_has_none_of_the_faults(tmp_path):
    assert replay("bundle/argocd/", tmp_path).code == 0
    for path in (AICR / "expected/bundle/argocd").glob("*/application.yaml"):
        [ours] = [
            yaml.safe_load(p.read_text())["spec"]
            for p in tmp_path.glob(f"???-{path.parent.name}/application.yaml")
        ]
        theirs = yaml.safe_load(path.read_text())["spec"]
        assert ours["destination"] == theirs["destination"] and "{{" not in json.dumps(ours)
        chart = theirs["sources"][0]
        if chart["repoURL"]:
            assert ours["sources"][0]["chart"] == chart["chart"]
            assert ours["sources"][0]["targetRevision"].lstrip("v") == chart["targetRevision"]
        else:
            assert (tmp_path / ours["source"]["path"] / "Chart.yaml").exists()


def test_no_cluster_is_no_pass():
    words = ARGUMENTS["no-cluster.ctrf.json"]
    result = run(ASSAY, *words, "--catalog", "catalog", "--json", "-", cwd=AICR)
    theirs = json.loads((AICR / "expected/no-cluster.ctrf.json").read_text())
    assert result.code == 3 and result.json.keys() == theirs.keys()
    assert result.json["results"]["summary"].keys() == theirs["results"]["summary"].keys()


def test_its_health_checks_are_within_the_subset():
    checks = [*AICR.glob("catalog/checks/*/*.yaml"), *AICR.glob("newer/checks/*/*.yaml")]
    refs = [
        {"name": f"c{i}", "source": "s", "version": "1.0.0", "healthCheckAsserts": p.read_text()}
        for i, p in enumerate(checks)
    ]
    result = run(ASSAY, "catalog", "lint", "--catalog", site(overlay("base", componentRefs=refs)))
    assert checks and result.code == 0, result.out
