"""Dependencies point one way, as docs/development.md says."""

import ast
import re
from graphlib import TopologicalSorter

from native import ROOT

CPP_LAYERS = [
    "system",
    "kernels",
    "support",
    "image",
    "network",
    "noise",
    "dictionary",
    "coding",
    "pipeline",
]
PYTHON_USES = {
    "io": set(),
    "evaluation": set(),
    "workflows": {"io"},
    "cli": {"io", "evaluation", "workflows"},
    "napari": {"io", "evaluation"},
}


def imports(file):
    """The modules of fdsc that a file may load; imports for the type checker do not count."""
    nodes = [ast.parse(file.read_text("utf-8"))]
    for node in nodes:
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            continue
        nodes += ast.iter_child_nodes(node)
        if isinstance(node, ast.ImportFrom):
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))


def test_a_cpp_folder_includes_only_those_below_it():
    files = list(ROOT.glob("cpp/src/*/*pp"))
    assert {file.parent.name for file in files} == set(CPP_LAYERS)
    for file in files:
        allowed = {"fdsc", *CPP_LAYERS[: CPP_LAYERS.index(file.parent.name) + 1]}
        assert set(re.findall(r'#include "(\w+)/', file.read_text("utf-8"))) <= allowed, file


def test_python_modules_form_layers_without_a_circle():
    graph = {
        ".".join(file.relative_to(ROOT / "python").with_suffix("").parts): set(imports(file))
        for file in ROOT.glob("python/fdsc/**/*.py")
    }
    assert "fdsc.io.scan" in graph["fdsc.workflows.job"]
    for module, used in graph.items():
        layer = module.split(".")[1]
        reached = {name.split(".")[1] for name in used if name.startswith("fdsc.")}
        assert reached & PYTHON_USES.keys() <= {layer, *PYTHON_USES.get(layer, ())}, module
    TopologicalSorter(graph).prepare()


def test_the_napari_plug_in_uses_no_private_module():
    used = {name for file in ROOT.glob("python/fdsc/napari/*.py") for name in imports(file)}
    assert "fdsc.evaluation.windows" in used
    assert not [name for name in used if name.startswith("fdsc.") and "._" in name]
