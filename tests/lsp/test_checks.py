"""A waiting edit is checked in memory."""

import subprocess
import sys

import pytest

from support.editor import RICH, Editor
from support.model import edits, runs, together, uses, writes
from support.servers import REPORT, SHAPES, use_stub


@pytest.fixture
def python(project):
    return project.add({"shapes.py": SHAPES, "report.py": REPORT})


def checked(editor):
    return editor.until(lambda: (c := editor.card()["check"])["state"] != "checking" and c)


@pytest.mark.parametrize(
    ("change", "summary"),
    [
        (edits("shapes.py", "width * width", "width**2"), "no new problems"),
        (edits("shapes.py", "old_mistake", "1"), "fixes 1"),
        (edits("shapes.py", "* width", "* h"), "1 new problem: Name `h` used when not defined"),
        (edits("shapes.py", "width: int", "width: int, h: int"), "1 new problem: No argument"),
        (uses("apply_patch", patch="*** Delete File: shapes.py"), "1 new problem: Module `shapes`"),
        (
            together(writes("sizes.py", "area = abs\n"), edits("report.py", "shapes", "sizes")),
            "no new problems; not checked: the use of sizes.py",
        ),
    ],
)
def test_a_card_says_what_the_edit_would_do(python, change, summary):
    editor, before = Editor(python, RICH), python.files()
    editor.chat(change)
    assert checked(editor)["summary"].startswith(summary)
    assert editor.sent("creor/approval")[0]["approval"]["check"]["state"] == "checking"
    assert python.files() == before


def test_python_is_checked_against_the_interpreter_chosen_in_the_editor(project):
    environment = project.folder / "elsewhere"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    [packages] = environment.glob("lib/*/site-packages")
    (packages / "shapes.py").write_text(SHAPES)
    editor = Editor(project, RICH | {"creor/intelligence": True, "creor/pythonInterpreter": True})
    editor.chat(*[writes("a.py", "import shapes\n\nshapes.area()\n")] * 2)
    assert "shapes" in editor.until(lambda: editor.card()["check"]["problems"])[0]["message"]

    editor.python_interpreter = str(environment / "bin/python")
    editor.answer("deny")
    [problem] = editor.until(lambda: editor.card()["check"]["problems"])
    assert "required parameter `width`" in problem["message"]


def test_prose_gets_no_check(project):
    editor = Editor(project, RICH)
    editor.chat(writes("notes.md", "hello"))
    assert editor.card()["check"] is None


def test_a_rejected_proposal_leaves_no_trace_in_the_server(python):
    editor = Editor(python, RICH)
    asks = uses("lsp", operation="diagnostics", file_path="report.py")
    editor.chat(edits("shapes.py", "width: int", "width: int, h: int"), asks)
    checked(editor)
    editor.answer("deny")
    editor.finish()
    assert python.model.told == "No problems."


def test_unsaved_text_and_changes_from_outside_count(python):
    editor = Editor(python, RICH)
    editor.open("report.py")
    editor.chat(*(edits("shapes.py", "def area", f"def {name}") for name in ("size", "surface")))
    assert [problem["path"] for problem in checked(editor)["problems"]] == ["report.py"]
    editor.retype("report.py", "print(2)\n")
    python.add({"later.py": REPORT})
    editor.answer("deny")
    assert [problem["path"] for problem in checked(editor)["problems"]] == ["later.py"]


def test_rejecting_a_hunk_checks_the_rest_again(python):
    editor = Editor(python, RICH)
    imports = edits("report.py", "from shapes", "import math\nfrom shapes")
    editor.chat(together(imports, edits("report.py", "area(2)", "area(2) * math.pi")))
    assert checked(editor)["state"] == "clean"
    card = editor.card()
    hunk = {"path": "report.py", "hunk_id": card["files"][0]["hunks"][0]["id"]}
    editor.request("creor/decide", approval_id=card["id"], accept=False, **hunk)
    assert "`math`" in checked(editor)["summary"]


def test_one_action_sends_the_problems_back(python):
    editor, before = Editor(python), python.files()
    editor.open("shapes.py")
    editor.chat(edits("shapes.py", "* width", "* h"))
    ending = "1 new problem: Name `h` used when not defined"
    editor.until(lambda: editor.marks("shapes.py")[0]["message"].endswith(ending))
    editor.act("shapes.py", "Creor: Send problems back")
    editor.finish()
    assert "shapes.py:2:20: error: Name `h`" in python.model.told
    assert python.files() == before


def test_the_prompt_for_a_new_file_has_the_check(project):
    editor = Editor(project)
    editor.chat(writes("a.py", "print(h)\n"))
    assert "1 new problem" in editor.choose("Send problems back")
    editor.finish()
    assert "a.py:1:7" in project.model.told


def test_what_a_stopped_turn_changed_is_told_in_the_next(python):
    editor = Editor(python, RICH)
    editor.chat(together(edits("shapes.py", "* width", "* h"), runs("touch a")))
    editor.answer("allow")
    editor.card()
    editor.command("creor.cancel")
    editor.finish()
    editor.chat()
    editor.finish()
    assert "1 new problem since your changes" in python.model.told


def test_a_slow_server_delays_no_card(project):
    editor = Editor(use_stub(project, "slow"), RICH)
    editor.chat(edits("a.x", "two", "BAD"))
    assert checked(editor)["summary"].startswith("not checked")
    (project.folder / "go").touch()
    editor.until(lambda: editor.card()["check"]["count"])
