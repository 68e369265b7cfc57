"""Rules for the source that the linters cannot check."""

import ast
from collections import Counter
from graphlib import TopologicalSorter

from support.project import CHECKOUT

BACKEND = CHECKOUT / "backend"
TREES = {
    ".".join(path.relative_to(BACKEND).with_suffix("").parts): ast.parse(path.read_bytes())
    for path in BACKEND.rglob("*.py")
}


def places_where(is_match):
    return [
        f"{module}:{node.lineno}"
        for module, tree in TREES.items()
        for node in ast.walk(tree)
        if is_match(node)
    ]


def is_condition(node):
    if isinstance(node, ast.Compare):
        return True
    if isinstance(node, ast.UnaryOp):
        return isinstance(node.op, ast.Not)
    if isinstance(node, ast.Call):
        node = node.func
    name = getattr(node, "id", None) or getattr(node, "attr", "")
    return name in ("bool", "isinstance") or name.startswith(("is_", "has_", "can_", "may_"))


def test_no_condition_is_written_as_a_multiplication():
    def multiplies_a_condition(node):
        is_product = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)
        return is_product and (is_condition(node.left) or is_condition(node.right))

    assert places_where(multiplies_a_condition) == []


def test_no_line_packs_several_assignments():
    def packs_assignments(node):
        if not isinstance(node, ast.Assign):
            return False
        return isinstance(node.targets[0], ast.Tuple) and isinstance(node.value, ast.Tuple)

    assert places_where(packs_assignments) == []


def test_no_two_classes_share_a_name():
    classes = [node for tree in TREES.values() for node in tree.body if type(node) is ast.ClassDef]
    counts = Counter(node.name for node in classes)
    assert [name for name, count in counts.items() if count > 1] == []


def test_packages_import_nothing_so_that_start_up_stays_quick():
    imports = places_where(lambda node: isinstance(node, ast.Import | ast.ImportFrom))
    assert [place for place in imports if "__init__" in place] == []


def test_no_modules_import_each_other_in_a_circle():
    graph = {module: set() for module in TREES}
    for module, tree in TREES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom):
                named = {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
                graph[module] |= named & TREES.keys()
    # Sorting raises CycleError, which names the circle.
    assert len(list(TopologicalSorter(graph).static_order())) == len(TREES)
