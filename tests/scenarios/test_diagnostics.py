"""What the model learns after a change, from real servers."""

import venv

import pytest

from support.model import edits, runs, together, uses, writes
from support.servers import REPORT, SHAPES, install_typescript


@pytest.fixture
def python(project):
    return project.add({"shapes.py": SHAPES, "report.py": REPORT})


def reported(run):
    """For each report: where its problems are."""
    checks = [event["check"] for event in run.of_type("diagnostics")]
    assert not [gap for check in checks for gap in check["unchecked"]]
    return [[f"{p['path']}:{p['line']}" for p in check["problems"]] for check in checks]


def test_only_new_problems_are_told_and_only_once(python):
    breaks = edits("shapes.py", "    return width * width", "    pass\n    return hieght")
    run = python.turn(breaks, edits("shapes.py", "    pass\n", ""), flags=["--auto", "low"])
    assert reported(run) == [["shapes.py:3"]]
    told = str(python.model.requests[1]["messages"][-1])
    assert "Name `hieght` used when not defined" in told
    assert "return hieght" in told
    assert "old_mistake" not in told


def test_the_terminal_shows_a_tile(python):
    python.model.will(edits("shapes.py", "width * width", "a * b"))
    assert "● Diagnostics shapes.py · 2\n" in python.creor("exec", "--auto", "low", "go").stdout


@pytest.mark.parametrize(
    "change",
    [
        edits("shapes.py", "width: int", "width: int, height: int"),
        runs("sed -i 's/width: int/width: int, height: int/' shapes.py"),
    ],
)
def test_a_caller_breaks(python, change):
    assert reported(python.turn(change)) == [["report.py:3"]]


@pytest.mark.parametrize("command", ["rm shapes.py", "mv shapes.py forms.py"])
def test_a_module_that_goes_breaks_its_importers_and_takes_its_old_problems(python, command):
    warm_up = edits("report.py", "(2)", "(3)")
    assert reported(python.turn(warm_up, runs(command))) == [["report.py:1"]]


def test_a_caller_behind_a_package_breaks(project):
    files = {"geo/__init__.py": "from .shapes import area\n", "geo/shapes.py": SHAPES}
    project.add(files | {"main.py": "from geo import (\n    area,\n)\n\narea(1)\n"})
    assert reported(project.turn(edits("geo/shapes.py", "width: int", "width: int, h: int"))) == [
        ["main.py:5"]
    ]


def test_a_new_module_can_be_imported(python):
    uses_it = edits("report.py", "from shapes import", "from sizes import")
    warm_up = edits("report.py", "(2)", "(3)")
    assert (
        reported(python.turn(warm_up, together(writes("sizes.py", "area = abs\n"), uses_it))) == []
    )


def test_a_warm_server_follows_folders_that_come_and_go(project):
    project.add({"p/__init__.py": "", "p/a.py": SHAPES, "p/b.py": "from .a import area\narea(1)\n"})
    run = project.turn(
        edits("p/b.py", "(1)", "(2)"),
        together(writes("p/s/__init__.py", "X = 1\n"), writes("p/c.py", "from .s import X\n")),
        runs("mv p q"),
        edits("q/a.py", "width: int", "width: int, h: int"),
    )
    assert reported(run) == [["q/b.py:2"]]


def test_a_moved_packages_old_problems_are_not_new(project):
    project.add({"p/__init__.py": "", "p/a.py": SHAPES, "p/b.py": "from .a import area\narea()\n"})
    assert reported(project.turn(runs("mkdir src; mv p src"))) == []


def test_a_file_that_ty_excludes_is_not_taken_for_clean(project):
    project.add({"pyproject.toml": '[tool.ty.src]\nexclude = ["tests"]\n', "tests/t.py": "x = 1\n"})
    asks = uses("lsp", operation="diagnostics", file_path="tests/t.py")
    run = project.turn(edits("tests/t.py", "1", "(nope"), asks)
    [check] = [event["check"] for event in run.of_type("diagnostics")]
    assert check["summary"] == "not checked: tests/t.py, as the settings of ty exclude it"
    assert run.last["output"] == "Not checked: the settings of ty exclude it."


def test_a_subfolders_environment_is_used(project):
    venv.create(project / "backend/.venv")
    next((project / "backend/.venv").glob("lib/*/site-packages")).joinpath("dep.py").touch()
    assert reported(project.turn(writes("backend/app/a.py", "import dep\n"))) == []


def test_the_projects_own_environment_is_used_and_followed(project):
    venv.create(project / ".venv")
    [packages] = (project / ".venv").glob("lib/*/site-packages")
    run = project.turn(
        writes("a.py", "import httpx\n"),
        runs(f"touch '{packages}/late.py'"),
        writes("b.py", "import late\n"),
    )
    assert reported(run) == [["a.py:1"]]


def test_creors_own_packages_are_not_the_projects(project):
    assert reported(project.turn(writes("a.py", "import pygls\n"))) == [["a.py:1"]]


def test_of_many_users_the_affected_are_checked_and_the_rest_named(python):
    python.add({f"a{n}.py": "import shapes\n" for n in range(70)})
    documents = edits(
        "shapes.py", "    return", '    """This needs no check of its users."""\n    return'
    )
    run = python.turn(documents, edits("shapes.py", "width: int", "width: int, height: int"))
    [check] = [event["check"] for event in run.of_type("diagnostics")]
    assert [problem["path"] for problem in check["problems"]] == ["report.py"]
    assert "and 20 more, as a check takes the 50 files" in python.model.told


@pytest.mark.parametrize("annotation", [" -> int", ""])
def test_an_edit_inside_a_function_is_checked_in_full_however_many_use_it(project, annotation):
    project.add({f"a{n}.py": "from shapes import area\n" for n in range(70)})
    project.add({"shapes.py": f"def area(width: int){annotation}:\n    return width\n"})
    run = project.turn(edits("shapes.py", "return width", "return width * hieght"))
    assert reported(run) == [["shapes.py:2"]]


def test_a_new_name_that_no_user_mentions_is_checked_in_full(python):
    python.add({f"a{n}.py": "import shapes\n" for n in range(70)})
    run = python.turn(edits("shapes.py", "def area", "SIDES = lost\ndef area"))
    assert reported(run) == [["shapes.py:1"]]


def test_of_many_users_those_that_mention_a_new_name_are_checked_first(python):
    python.add({f"a{n}.py": "import shapes\n" for n in range(70)})
    python.add({"star.py": "from shapes import *\n\nround(1.5)\n"})
    run = python.turn(edits("shapes.py", "def area", "def round(): ...\ndef area"))
    [check] = [event["check"] for event in run.of_type("diagnostics")]
    assert [problem["path"] for problem in check["problems"]] == ["star.py"]


def test_a_definition_that_follows_its_export_is_checked_in_its_users(project):
    project.add({"p/__init__.py": "from .b import area as size\n", "p/b.py": "X = 1\n"})
    project.add({"user.py": "from p import size\nsize()\n"})
    run = project.turn(edits("p/b.py", "X = 1", "X = 1\ndef area(width: int): ..."))
    assert reported(run) == [["user.py:2"]]


@pytest.mark.parametrize("edits_the_subclass", [False, True])
def test_a_new_abstract_method_breaks_the_user_of_a_subclass(project, edits_the_subclass):
    method = "    def size(self) -> int:\n        return 1\n"
    project.add({"base.py": f"import abc\nclass Base(abc.ABC):\n{method}"})
    project.add({"job.py": f"from base import Base\nclass Job(Base):\n{method}"})
    project.add({"user.py": "from job import Job\nJob()\n"})
    abstract = "    @abc.abstractmethod\n    def run(self) -> None: ...\n"
    changes = [edits("base.py", method, method + abstract)]
    if edits_the_subclass:
        changes.append(edits("job.py", "return 1", "return 2"))
    assert reported(project.turn(together(*changes))) == [["user.py:2"]]


def test_an_attribute_that_changes_its_type_inside_a_method_breaks_its_user(project):
    method = "    def __init__(self) -> None:\n        start = 1\n        self.size = start\n"
    project.add({"box.py": f"class Box:\n{method}", "a.py": "import box\nbox.Box().size + 1\n"})
    assert reported(project.turn(edits("box.py", "start = 1", "start = 'big'"))) == [["a.py:2"]]


def test_the_number_is_bounded(project):
    run = project.turn(writes("a.py", "".join(f"missing_{n}\n" for n in range(90))))
    assert len(reported(run)[0]) == 20
    assert "90 new problems" in project.model.told
    assert "[70 more.]" in project.model.told


@pytest.mark.parametrize(
    "saved",
    [b"x = 1\r\ny = 2\r\n", b"\xef\xbb\xbfx = 1\ny = 2\n", b"x = 1  # caf\xe9\x0c\ny = 2\n"],
)
def test_a_file_as_users_save_it_gives_the_same_place(project, saved):
    run = project.add({"a.py": saved}).turn(edits("a.py", "y = 2", "y = 'é' + zed"))
    [problem] = run.of_type("diagnostics")[0]["check"]["problems"]
    assert (problem["line"], problem["column"]) == (2, 11)


def test_an_unreadable_user_is_a_gap_without_a_name(python):
    python.configure(permissions={"read": {"report.py": "deny"}})
    run = python.turn(edits("shapes.py", "width: int", "width: int, h: int"))
    assert "Not checked: a file that may use the change, as the rules" in python.model.told
    assert "report.py" not in str(run.of_type("diagnostics"))


def test_a_missing_server_is_told_every_time_and_prose_never(project):
    project.turn(writes("a.md", "x"), writes("A.cs", "class A {}"), writes("B.cs", "class B {"))
    told = str(project.model.requests[-1]["messages"])
    assert told.count("Not checked") == 2
    assert "Not checked: A.cs, as no language server is set for .cs" in told
    assert "B.cs:1:" in project.model.told


def test_sound_syntax_alone_does_not_make_code_clean(project):
    run = project.turn(writes("a.json", "{}"), writes("A.cs", "class A {}"), writes("b.toml", "["))
    code, data = [event["check"] for event in run.of_type("diagnostics")]
    assert code["state"] == "unchecked"
    assert code["summary"].startswith("no new syntax errors; not checked: A.cs")
    assert data["summary"].startswith("1 new problem: Invalid TOML")


def test_a_stub_does_not_hide_a_broken_caller(python):
    python.add({"shapes.pyi": "def area(width: int) -> int: ...\n"})
    harmless = edits("shapes.py", "width * width", "width**2")
    run = python.turn(harmless, edits("shapes.py", "width: int", "width: int, h: int"))
    assert reported(run) == [["report.py:3"]]


def test_a_user_that_does_not_import_the_module_breaks(project):
    files = {
        "box.py": "class Box:\n    def grow(self) -> None: ...\n",
        "shop.py": "from box import Box\n\nstock = Box()\n",
        "main.py": "from shop import stock\n\nstock.grow()\n",
    }
    run = project.add(files).turn(edits("box.py", "(self)", "(self, by: int)"))
    assert reported(run) == [["main.py:3"]]


def test_code_for_another_platform_is_not_called_clean(project):
    project.add({"a.py": 'import sys\n\nif sys.platform == "haiku":\n    print(1)\n'})
    project.turn(edits("a.py", "print(1)", "print(missing)"))
    assert "Not checked: part of a.py, as it is switched off" in project.model.told


def test_a_merge_conflict_is_one_problem(python):
    conflict = "<<<<<<< HEAD\n    return 1\n=======\n    return 2\n>>>>>>> topic\n"
    run = python.turn(
        edits("shapes.py", "    return width * width\n", conflict),
        edits("shapes.py", conflict, "    return 2\n"),
    )
    assert reported(run) == [["shapes.py:2"]]


@pytest.mark.parametrize(
    "kind", ["native", "alone", pytest.param("tsserver", marks=pytest.mark.slow)]
)
def test_typescript(project, kind):
    install_typescript(project, kind)
    shapes = "export const area = (w: number) => w * w;\nconst old: string = 1;\n"
    report = 'import { area } from "./shapes";\nconst face = "😀"; area(2);\n'
    project.add({"tsconfig.json": "{}", "shapes.ts": shapes, "report.ts": report})
    # The project leaves this importer out, and TypeScript does not check its types.
    project.add({"script.js": 'import { area } from "./shapes";\n'})
    project.turn(edits("shapes.ts", "w * w", "w ** 2"), flags=["--auto", "low"])
    assert "needs /trust or `creor trust`" in project.model.told

    place = {"file_path": "report.ts", "line": 2, "column": 19}
    run = project.turn(
        uses("lsp", operation="references", **place),
        edits("shapes.ts", "w ** 2", "w * w"),
        uses(
            "lsp", operation="rename", new_name="size", file_path="shapes.ts", line=1, query="area"
        ),
        edits("shapes.ts", "w: number", "w: number, h: number"),
        uses("lsp", operation="symbols", query="size"),
    )
    assert run.statuses == ["ok"] * 5
    assert "report.ts:2:19: " in run.of_type("tool_end")[0]["output"]
    assert (project / "report.ts").read_text() == report.replace("area", "size")
    assert "size" in (project / "script.js").read_text()
    assert "script.js, as TypeScript checks only its syntax" in str(run.of_type("diagnostics"))
    problems = [p for event in run.of_type("diagnostics") for p in event["check"]["problems"]]
    assert [(p["path"], p["line"], p["column"]) for p in problems] == [("report.ts", 2, 19)]
    assert "shapes.ts:1:14: " in run.last["output"]
