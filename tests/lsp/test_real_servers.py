"""Each language's usual server checks proposed edits, in the sandbox."""

from dataclasses import dataclass

import pytest

from support.editor import RICH, Editor
from support.model import edits, uses, writes
from support.project import Project
from support.servers import add_toolchain, rejected_card

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("servers"), pytest.mark.timeout(400)]


@dataclass(frozen=True)
class Sample:
    """A small project in one language."""

    server: str
    files: dict[str, str]
    edited: str  # This file defines `area`, which `caller` calls.
    caller: str
    parameter: tuple[str, str]  # This replacement adds a parameter.
    mistake: str  # In place of `w * w`, this is an error.


HEADER = "#pragma once\nstatic inline int area(int w) { return w * w; }\n"
C_MAIN = '#include "shapes.h"\nint main(void) { return area(2); }\n'
JAVA_SHAPES = (
    "package geo;\n\npublic class Shapes {\n  public static int area(int w) { return w * w; }\n}\n"
)
JAVA_REPORT = """package app;

import geo.Shapes;

public class Report {
  public int total = Shapes.area(2);
}
"""
POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>demo</groupId><artifactId>demo</artifactId><version>1</version>
</project>
"""
SAMPLES = {
    "python": Sample(
        server="pyright-langserver",
        files={
            "shapes.py": "def area(w: int) -> int:\n    return w * w\n",
            "main.py": "from shapes import area\n\nprint(area(2))\n",
        },
        edited="shapes.py",
        caller="main.py",
        parameter=("w: int", "w: int, h: int"),
        mistake='"wide"',
    ),
    "go": Sample(
        server="gopls",
        files={
            "go.mod": "module demo\n\ngo 1.21\n",
            "shapes.go": "package main\n\nfunc area(w int) int { return w * w }\n",
            "main.go": 'package main\n\nimport "fmt"\n\nfunc main() { fmt.Println(area(2)) }\n',
        },
        edited="shapes.go",
        caller="main.go",
        parameter=("w int", "w int, h int"),
        mistake='"wide"',
    ),
    "rust": Sample(
        server="rust-analyzer",
        files={
            "Cargo.toml": '[package]\nname = "demo"\nversion = "0.1.0"\nedition = "2021"\n',
            "Cargo.lock": 'version = 3\n\n[[package]]\nname = "demo"\nversion = "0.1.0"\n',
            "src/shapes.rs": "pub fn area(w: usize) -> usize { w * w }\n",
            "src/main.rs": "mod shapes;\n\nfn main() { shapes::area(2); }\n",
        },
        edited="src/shapes.rs",
        caller="src/main.rs",
        parameter=("w: usize", "w: usize, _h: usize"),
        # Only the compiler's borrow checker finds this one.
        mistake="let mut v = vec![w]; let first = &v[0]; v.clear(); *first",
    ),
    "c": Sample(
        server="clangd",
        files={"compile_flags.txt": "-xc\n", "shapes.h": HEADER, "main.c": C_MAIN},
        edited="shapes.h",
        caller="main.c",
        parameter=("int w", "int w, int h"),
        mistake="w * height",
    ),
    "c++": Sample(
        server="clangd",
        files={
            "compile_flags.txt": "-xc++\n",
            "shapes.h": HEADER,
            "main.cpp": "#include <vector>\n" + C_MAIN,
        },
        edited="shapes.h",
        caller="main.cpp",
        parameter=("int w", "int w, int h"),
        mistake='"wide"',
    ),
    "java": Sample(
        server="jdtls",
        files={"src/geo/Shapes.java": JAVA_SHAPES, "src/app/Report.java": JAVA_REPORT},
        edited="src/geo/Shapes.java",
        caller="src/app/Report.java",
        parameter=("int w", "int w, int h"),
        mistake='"wide"',
    ),
    "maven": Sample(
        server="jdtls",
        files={
            "pom.xml": POM,
            # jdtls cannot make these folders in its sandbox. A build with tests makes them.
            "target/test-classes/.keep": "",
            "target/classes/.keep": "",
            "src/main/java/geo/Shapes.java": JAVA_SHAPES,
            "src/main/java/app/Report.java": JAVA_REPORT,
        },
        edited="src/main/java/geo/Shapes.java",
        caller="src/main/java/app/Report.java",
        parameter=("int w", "int w, int h"),
        mistake='"wide"',
    ),
}


@pytest.fixture(scope="module", params=SAMPLES)
def sample(request):
    return SAMPLES[request.param]


@pytest.fixture(scope="module")
def editor(sample, tmp_path_factory, forker):
    """The tests of one language share a server. They accept no edit."""
    project = Project(tmp_path_factory.mktemp("sample"), forker).add(sample.files)
    add_toolchain(project, sample.server)
    if sample.server == "pyright-langserver":
        project.configure_user(lsp={"ty": {"command": [sample.server, "--stdio"]}})
    yield Editor(project, RICH)
    project.close()


def files_with_problems(card):
    return {problem["path"] for problem in card["check"]["problems"]}


def test_the_first_rename_reaches_the_caller(editor, sample):
    rename = uses("lsp", operation="rename", file_path=sample.edited, query="area", new_name="size")
    card = rejected_card(editor, rename)
    assert {file["path"] for file in card["files"]} == {sample.edited, sample.caller}
    assert card["check"]["summary"] == "no new problems"


def test_a_harmless_edit_is_clean(editor, sample):
    card = rejected_card(editor, edits(sample.edited, "w * w", "w + w"))
    assert card["check"]["summary"] == "no new problems"


def test_a_new_parameter_breaks_the_caller(editor, sample):
    card = rejected_card(editor, edits(sample.edited, *sample.parameter))
    assert files_with_problems(card) == {sample.caller}


def test_a_mistake_is_found_in_the_edited_file(editor, sample):
    card = rejected_card(editor, edits(sample.edited, "w * w", sample.mistake))
    assert files_with_problems(card) == {sample.edited}


def test_a_result_that_pyright_infers_is_checked_in_the_caller(project):
    project.add({"shapes.py": "def area():\n    return 1\n"})
    project.add({"main.py": "from shapes import area\n\nprint(area() + 1)\n"})
    add_toolchain(project, "pyright-langserver")
    project.configure_user(lsp={"ty": {"command": ["pyright-langserver", "--stdio"]}})
    card = rejected_card(Editor(project, RICH), edits("shapes.py", "1", "'one'"))
    assert files_with_problems(card) == {"main.py"}


TWO_HEADERS_PATCH = """\
*** Update File: outer.h
-static inline int twice(void) { return 2 * area(1); }
+static inline int twice(void) { return 3 * area(1); }
*** Update File: inner.h
-static inline int area(int w) { return w * w; }
+static inline int area(int w, int h) { return w * h; }
"""


def test_clangd_sees_every_proposed_header_from_every_file(project):
    # Long texts take a while to send, which gives clangd the time to start without the last ones.
    padding = "// This line only takes up room.\n" * 20_000
    outer = '#include "inner.h"\nstatic inline int twice(void) { return 2 * area(1); }\n'
    project.add({"compile_flags.txt": "-xc\n", "outer.h": outer, "inner.h": HEADER + padding})
    project.add({"a.c": '#include "inner.h"\nint a(void) { return area(1); }\n'})
    project.add({f"long{n}.c": f'#include "inner.h"\n{padding}' for n in range(4)})
    add_toolchain(project, "clangd")
    card = rejected_card(Editor(project, RICH), uses("apply_patch", patch=TWO_HEADERS_PATCH))
    assert files_with_problems(card) == {"a.c", "outer.h"}


def test_the_server_leaves_the_project_alone(editor, sample):
    rejected_card(editor, edits(sample.edited, "w * w", "w + w"))
    assert editor.project.files() == {name: text.encode() for name, text in sample.files.items()}


def test_a_rust_file_that_no_mod_names_is_not_called_clean(project):
    add_toolchain(project, "rust-analyzer")
    editor = Editor(project.add(SAMPLES["rust"].files), RICH)
    card = rejected_card(editor, writes("src/stray.rs", 'fn stray() -> u8 { "text" }\n'))
    assert card["check"]["state"] == "unchecked"
    assert "no `mod` declaration" in card["check"]["summary"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("#ifdef _WIN32\n\nint size = 1;\n#endif\n", "it is switched off"),
        ("#include <absent.h>\nint size = 1;\n", "clangd cannot find one of its headers"),
    ],
    ids=["inactive", "missing header"],
)
def test_c_that_clangd_cannot_judge_is_not_called_clean(project, text, cause):
    add_toolchain(project, "clangd")
    editor = Editor(project.add({"a.c": text}), RICH)
    card = rejected_card(editor, edits("a.c", "= 1", "= 2"))
    assert card["check"]["state"] == "unchecked"
    assert cause in card["check"]["summary"]


def test_an_unused_include_is_no_problem(project):
    add_toolchain(project, "clangd")
    editor = Editor(project.add(SAMPLES["c"].files), RICH)
    card = rejected_card(editor, edits("main.c", "int main", "#include <stddef.h>\nint main"))
    assert card["check"]["summary"] == "no new problems"


def test_a_go_file_that_a_build_tag_leaves_out_is_not_called_clean(project):
    add_toolchain(project, "gopls")
    project.add(SAMPLES["go"].files)
    project.add({"extra.go": "//go:build extra\n\npackage main\n\nvar size int = 1\n"})
    card = rejected_card(Editor(project, RICH), edits("extra.go", "= 1", '= "one"'))
    assert card["check"]["state"] == "unchecked"
    assert card["check"]["summary"].startswith("not checked: extra.go, as gopls finds it in no")
