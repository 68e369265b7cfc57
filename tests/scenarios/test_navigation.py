import pytest

from support.model import edits, together, uses
from support.servers import REPORT, SHAPES

RENAME = uses("lsp", operation="rename", file_path="shapes.py", line=1, column=5, new_name="size")


@pytest.fixture
def python(project):
    return project.add({"shapes.py": SHAPES, "report.py": REPORT})


def answers(project, *questions):
    run = project.turn(*(uses("lsp", **question) for question in questions), flags=[])
    return [end["output"] for end in run.of_type("tool_end")]


def test_results_carry_their_source_lines(python):
    python.add(
        {"wide.py": "from shapes import area\nclass Box:\n  def f(self): return 'é😀', area(1)\n"}
    )
    call = {"file_path": "wide.py", "line": 3}
    definition, references, hover, outline, symbols, miss = answers(
        python,
        {"operation": "definition", "column": 29, **call},
        {"operation": "findReferences", "query": "area", "file_path": "shapes.py"},
        {"operation": "hover", "query": "area", **call},
        {"operation": "symbols", "file_path": "wide.py"},
        {"operation": "symbols", "query": "area"},
        {"operation": "hover", "query": "volume", **call},
    )
    assert definition == "shapes.py:1:5: def area(width: int) -> int:"
    assert "report.py:3:7: print(area(2))\n" in references
    assert "wide.py:3:29: def f(self): return 'é😀', area(1)" in references
    assert "def area(width: int) -> int" in hover
    assert "wide.py:3:7: method Box.f: def f(self)" in outline
    assert symbols.startswith("shapes.py:1:5: function area: def area(")
    assert "`volume` is not on line 3" in miss


def test_a_name_alone_is_enough(python):
    python.add(
        {"box.py": "class Box:\n    def size(self): ...\ndef size(): ...\ndef areas(): ...\n"}
    )
    anywhere, through_a_user, method, references, ambiguous = answers(
        python,
        {"operation": "definition", "query": "area"},
        {"operation": "definition", "query": "area", "file_path": "report.py"},
        {"operation": "definition", "query": "Box.size"},
        {"operation": "references", "query": "area"},
        {"operation": "references", "query": "size"},
    )
    assert anywhere == "shapes.py:1:5: function area: def area(width: int) -> int:"
    assert through_a_user == "shapes.py:1:5: def area(width: int) -> int:"
    assert method == "box.py:2:9: method size: def size(self): ..."
    assert "report.py:3:7" in references
    assert "which `size` you mean" in ambiguous


def test_diagnostics_by_severity(project):
    project.add({"a.py": "def f():\n    unused = 1\n    return missing\n"})
    question = {"operation": "diagnostics", "file_path": "a.py"}
    errors, every = answers(project, question, question | {"severity": "Hint"})
    assert errors == "a.py:3:12: error: Name `missing` used when not defined\n    return missing"
    assert "a.py:2:5: hint" in every


@pytest.mark.parametrize(
    ("question", "error"),
    [
        ({"operation": "hover", "file_path": "shapes.py"}, "hover needs query, or line and column"),
        ({"operation": "hover", "file_path": "report.py", "query": "area"}, "on lines 1, 3"),
        ({"operation": "hover", "file_path": "shapes.py", "line": 99, "column": 1}, "only 5 lines"),
        (
            {
                "operation": "rename",
                "file_path": "shapes.py",
                "line": 1,
                "column": 5,
                "new_name": "class",
            },
            "`class` cannot be a name",
        ),
        ({"operation": "diagnostics", "file_path": "shape.py"}, "Did you mean: shapes.py"),
        ({"operation": "symbols", "file_path": "notes.txt"}, "no language server is set for .txt"),
    ],
)
def test_bad_questions(python, question, error):
    assert error in answers(python.add({"notes.txt": ""}), question)[0]


@pytest.mark.parametrize("verdict", ["deny", "ask"])
def test_nothing_of_an_unreadable_file_is_shown(project, verdict):
    project.add(
        {"keys.py": "TOKEN = 'hunter2'\n", "a.py": "from keys import TOKEN\nprint(TOKEN)\n"}
    )
    project.configure(permissions={"read": {"keys.py": verdict}})
    place = {"file_path": "a.py", "line": 2, "query": "TOKEN"}
    questions = [{"operation": each, **place} for each in ("hover", "definition", "references")]
    said = answers(project, *questions, {"operation": "symbols", "query": "TOKEN"})
    assert "hunter2" not in "".join(said)
    assert "a.py:2:7" in said[2]


def test_a_rename_is_an_edit_like_any_other(python):
    python.add(
        {"report.py": b"\xef\xbb\xbffrom shapes import area\r\n\r\n" + "'😀', area(2)".encode()}
    )
    before = python.files()
    assert python.turn(RENAME, flags=["--auto", "low"]).last["summary"] == "+3 −3"
    assert python.files() == {n: data.replace(b"area", b"size") for n, data in before.items()}
    python.creor("undo")
    assert python.files() == before


def test_mentions_that_the_server_misses_are_listed(python):
    python.add({"all.py": 'from shapes import area\n\nNAMES = ["area"]\n', "notes.md": "area"})
    asks = uses("lsp", operation="references", file_path="shapes.py", line=1, column=6)
    for end in python.turn(asks, RENAME).of_type("tool_end"):
        assert end["output"].endswith('may or may not mean it:]\nall.py:3: NAMES = ["area"]')


def test_missed_code_is_listed_before_comments(python):
    python.add({"a.py": "# The area.\n" * 20, "z.py": 'NAME = "area"\n'})
    output = python.turn(RENAME).last["output"]
    assert 'mean it:]\nz.py:1: NAME = "area"\na.py:1: # The area.' in output
    assert output.endswith("[11 more, all in comments.]")


def test_a_rename_sees_earlier_edits_of_its_reply(python):
    python.turn(together(edits("report.py", "print(", "area(1)\nprint("), RENAME))
    assert (
        python / "report.py"
    ).read_text() == "from shapes import size\n\nsize(1)\nprint(size(2))\n"


@pytest.mark.parametrize(
    ("rules", "flags"),
    [
        ({"lsp": "allow"}, ["--trust"]),
        ({}, ["--auto", "high", "--mode", "plan"]),
        ({"edit": {"report.py": "deny"}}, ["--auto", "high"]),
    ],
)
def test_a_rename_obeys_the_rules_for_edits(python, rules, flags):
    before = python.configure(permissions=rules).files()
    assert python.turn(RENAME, flags=flags).statuses == ["denied"]
    assert python.files() == before
