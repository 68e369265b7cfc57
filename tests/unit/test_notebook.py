import json

import pytest

from creor.protocol.base import CreorError
from support.tools import changed

STYLES = {
    "Jupyter": lambda value: json.dumps(value, indent=1, ensure_ascii=False) + "\n",
    "escaped, with tabs and CRLF": lambda value: json.dumps(value, indent="\t").replace(
        "\n", "\r\n"
    ),
    "one line": lambda value: json.dumps(value, separators=(",", ":"), ensure_ascii=False),
}


def code(*source):
    return {
        "cell_type": "code",
        "execution_count": None,
        "metadata": {},
        "outputs": [],
        "source": [*source],
    }


ONE = code("é\n", "b") | {"id": "one"}
TWO = code("c") | {"id": "two"}
TEXT = {"cell_type": "markdown", "id": "two", "metadata": {}, "source": ["# T"]}


def saved(style, cells):
    notebook = {
        "cells": cells,
        "metadata": {"by": "é", "size": 1.5},
        "nbformat": 4,
        "nbformat_minor": 4,
    }
    return STYLES[style](notebook).replace("1.5", "1.50").encode()


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(
    ("before", "arguments", "after"),
    [
        ([ONE, TWO], {"cell": "two", "source": "ü\nd"}, [ONE, TWO | {"source": ["ü\n", "d"]}]),
        ([ONE, TWO], {"cell": 2, "source": "# T", "cell_type": "markdown"}, [ONE, TEXT]),
        ([ONE, TWO], {"cell": "1", "operation": "delete"}, [TWO]),
        ([ONE, TWO], {"cell": 2, "operation": "delete"}, [ONE]),
        ([ONE], {"cell": 1, "operation": "delete"}, []),
        ([ONE, TWO], {"cell": "one", "operation": "insert", "source": "x"}, [ONE, code("x"), TWO]),
        ([ONE, TWO], {"cell": 0, "operation": "insert", "source": "x"}, [code("x"), ONE, TWO]),
        ([ONE], {"operation": "insert", "source": "x"}, [ONE, code("x")]),
        ([], {"operation": "insert", "source": "x"}, [code("x")]),
    ],
)
def test_the_notebooks_formatting_is_kept(style, before, arguments, after):
    assert changed(saved(style, before), "notebook_edit", **arguments) == saved(style, after)


def test_a_new_cell_gets_an_id_where_the_format_has_them():
    after = changed(
        b'{"cells": [], "nbformat_minor": 5}', "notebook_edit", operation="insert", source=""
    )
    assert json.loads(after)["cells"][0]["id"]


@pytest.mark.parametrize(
    ("before", "cause"),
    [
        (saved("Jupyter", [ONE, TWO]), "ids are one, two"),
        (b"{", "not valid JSON"),
        (b"[]", "not a notebook"),
    ],
)
def test_a_bad_notebook_or_cell_is_refused_with_the_reason(before, cause):
    with pytest.raises(CreorError, match=cause):
        changed(before, "notebook_edit", cell="three", source="x")
