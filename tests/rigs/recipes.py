"""Recipes from the built-in catalog, and small catalogs of a test's own."""

import json
from pathlib import Path

from rigs.product import ASSAY, run, write_tree

GB300 = ["--accelerator", "gb300", "--service", "eks", "--os", "ubuntu"]
TRAINING = [*GB300, "--intent", "training", "--platform", "kubeflow"]
DYNAMO = [*GB300, "--intent", "inference", "--platform", "dynamo"]


def ask(verb, *flags, **options):
    result = run(ASSAY, verb, *flags, "--format", "json", **options)
    assert result.code == 0, result.err
    return result.json


def save(document, path="recipe.json"):
    Path(path).write_text(json.dumps(document))
    return path


def leaves():
    """The flags of each overlay of the built-in catalog, by its name."""
    rows = [line.split() for line in run(ASSAY, "catalog", "list").out.splitlines()]
    return {row[0]: row[1:] for row in rows}


def overlay(name, kind="RecipeMetadata", **spec):
    return {
        f"overlays/{name}.yaml": json.dumps(
            {"kind": kind, "metadata": {"name": name}, "spec": spec}
        )
    }


def site(files, components=(), folder="site"):
    registry = {"registry.yaml": json.dumps({"components": list(components)})}
    return write_tree(Path(folder), registry | files)


def flat(value, path=""):
    """Each scalar and plain list by its path. An item that has a name goes by it."""
    if (
        isinstance(value, list)
        and value
        and all(isinstance(v, dict) and isinstance(v.get("name"), str) for v in value)
    ):
        value = {item["name"]: item for item in value}
    if not isinstance(value, dict) or not value:
        return {path: value}
    return {k: v for key, child in value.items() for k, v in flat(child, f"{path}.{key}").items()}
