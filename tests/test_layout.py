"""Imports point one way, along the data's path."""

import ast
from graphlib import TopologicalSorter

from tests.servers import ROOT

LAYERS = [
    {"errors", "events", "settings"},
    {"ranking"},
    {"store"},
    {"streaming"},
    {"inlet", "metrics", "pages", "recommender"},
    {"evaluation", "sources", "web"},
    {"cli", "__main__", "__init__"},
]


def imports():
    """For each module, the modules of the package that it names."""
    for path in (ROOT / "streamrec").rglob("*.py"):
        nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        named = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
        name = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        yield name, {module for module in named if module.startswith("streamrec.")}


def test_no_module_imports_from_a_later_layer_or_in_a_circle():
    layers = {part: number for number, parts in enumerate(LAYERS) for part in parts}
    graph = dict(imports())
    upward = [
        (name, other)
        for name, others in graph.items()
        for other in others
        if layers[other.split(".")[1]] > layers[name.split(".")[1]]
    ]
    assert len(graph) > 100
    assert upward == []
    TopologicalSorter(graph).prepare()
