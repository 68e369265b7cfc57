"""Which edits of a Python module other files cannot notice."""

import pytest

from creor.intel.problems import TextChange
from creor.intel.python_interface import KeptInterface, kept_interface

MODULE = '''\
"""Shapes."""
from math import floor

LIMIT = 10


def area(width: int) -> int:
    return width * 2


def untyped(width):
    return width * 3


async def fetch() -> int:
    return 4


class Box:
    def __init__(self) -> None:
        start = 5
        self.size = start

    @property
    def half(self) -> int:
        return self.size // 6
'''


def interface_after(old, new, name="shapes.py", text=MODULE):
    assert text.count(old) == 1
    return kept_interface(name, TextChange(text, text.replace(old, new)))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("width * 2", "'any type'"),
        ("    return width * 2", "    import os\n    os.name = ''\n    return 0"),
        ("// 6", "// 7"),
        ("start = 5", "start = 5  # This is only a comment."),
        ("Shapes.", "Forms."),
    ],
)
def test_the_inside_of_an_annotated_function_is_hidden(old, new):
    assert interface_after(old, new) == KeptInterface()


def test_line_ends_do_not_matter():
    text = MODULE.replace("Shapes.", "Shapes.\f\u2028").replace("\n", "\r\n")
    assert interface_after("* 2", "* 7", text=text) == KeptInterface()
    assert interface_after("start = 5", "start = ''", text=text) is None


def test_the_inside_of_another_function_shows_only_in_what_it_returns():
    assert interface_after("* 3", "/ 3") == KeptInterface(may_change_inferred_return_types=True)


@pytest.mark.parametrize(
    ("statement", "names"),
    [
        ("def volume(): ...", {"volume"}),
        ("class Ball(Box): ...", {"Ball"}),
        ("LOW = HIGH = 1", {"LOW", "HIGH"}),
        ("DEPTH: int = 1", {"DEPTH"}),
        ("import os.path, re as patterns", {"os", "patterns"}),
    ],
)
def test_a_new_definition_is_named(statement, names):
    assert interface_after("LIMIT =", f"{statement}\nLIMIT =") == KeptInterface(names)


def test_an_import_may_grow_except_in_a_package():
    assert interface_after("floor", "ceil, floor") == KeptInterface({"ceil"})
    assert interface_after("floor", "ceil, floor", name="shapes/__init__.py") is None


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("LIMIT = 10", "LIMIT = 11"),
        ("LIMIT = 10", ""),
        ("from math", "from cmath"),
        ("width: int", "width: str"),
        ("untyped(width)", "untyped(width=1)"),
        ("async def", "def"),
        ("class Box:", "class Box(int):"),
        ("    @property\n", ""),
        ("    @property\n", "    def more(self) -> None: ...\n    @property\n"),
        ("start = 5", "start = 'five'"),
        ("return self.size // 6", "self.other = 1\n        return 1"),
        ("return self.size // 6", "raise NotImplementedError"),
        ("return self.size // 6", "text = 'no'\n        raise NotImplementedError(text)"),
        ("from math", "from __future__ import annotations\nfrom math"),
        ("return 4", "yield 4"),
        ("return width * 2", "global LIMIT\n    LIMIT = None"),
        ("untyped(width):", "untyped(width):  # type: (int) -> str"),
        ("return 4", "return ("),
    ],
)
def test_a_change_that_others_may_see_keeps_no_interface(old, new):
    assert interface_after(old, new) is None


@pytest.mark.parametrize(
    "statement",
    [
        "LIMIT = None",
        "def int(): ...",
        "__all__ = []",
        "def __getattr__(name): ...",
        "from os import *",
        "Box.extra = 1",
        "NEW = (LIMIT := None)",
        "def reset():\n    global LIMIT",
        "raise SystemExit",
    ],
)
def test_an_addition_that_bears_on_old_names_keeps_no_interface(statement):
    assert interface_after("def area", f"{statement}\ndef area") is None


def test_a_file_that_comes_or_goes_keeps_no_interface():
    assert kept_interface("shapes.py", TextChange(None, MODULE)) is None
    assert kept_interface("shapes.py", TextChange(MODULE, None)) is None
