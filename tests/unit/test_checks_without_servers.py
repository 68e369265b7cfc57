"""What Creor can tell about an edit from its text alone."""

import pytest

from creor.intel.blind_spots import LineRange, changes_any_of
from creor.intel.conflicts import conflict_in, with_first_sides
from creor.intel.impact import changed_names, changes_only_comments
from creor.intel.problems import TextChange, trimmed_message
from creor.intel.syntax import SyntaxNotChecked, compare_syntax


def new_error_lines(name, before, after):
    introduced, _ = compare_syntax(name, TextChange(before, after))
    return [problem.line for problem in introduced]


@pytest.mark.parametrize(
    ("name", "sound", "broken"),
    [
        ("a.json", '{"url": "http://a/*"}', '{\n"a": 1 "b": 2}'),
        ("package.json", "{}", "{\n// no\n}"),
        ("web/tsconfig.app.json", '{/* a */ "a": ["//", ], // b\n}', '{/* a\n */ "a" 1}'),
        ("a.jsonc", "// nothing yet\n", "[\n,]"),
        ("own.json", "// It had a comment.\n{}", "// It has one still.\n{"),
        ("a.yaml", "a: !Ref b\nc: &c 1\nd: *c\n---\ne: ${{ f }}\n", "a: 1\n b: 2\n"),
        ("a.yml", "", "a: 1\nb: *missing\n"),
        ("a.toml", "[a]\nb = 1\n", "a = 1\na = 2\n"),
        ("a.py", "a = 1\n", "a = 1\nb = = 2\n"),
        ("a.sh", "echo a\n", "echo a\necho )\n"),
        ("a.ps1", "Write-Host a\n", "Write-Host a\n$a = )\n"),
        ("a.c", "int a;\n", "int a;\nint b(];\n"),
        ("a.cpp", "auto a = 1;\n", "int a;\nint b(];\n"),
        ("A.cs", "class A {}\n", "class A {\nint b = 1 }\n"),
        ("A.java", "class A {}\n", "class A {\nint b = 1 }\n"),
        ("a.go", "package a\n", "package a\nfunc b(] {}\n"),
        ("a.rs", "fn a() {}\n", "fn a() {}\nfn b(] {}\n"),
        ("a.jsx", "<a />;\n", "'é';\nlet b = ];\n"),
        ("a.ts", "let a = <number>1;\n", "let a;\nlet b = ];\n"),
        ("a.tsx", "let a: A = <a />;\n", "let a;\nlet b = ];\n"),
        ("a.lua", "a = 1\n", "a = 1\nb = ]\n"),
        ("a.php", "<?php echo 1;\n", "<?php\n$b = ];\n"),
        ("a.rb", "a = 1\n", "a = 1\nb = ]\n"),
    ],
)
def test_a_syntax_error_is_found_on_its_line(name, sound, broken):
    assert new_error_lines(name, sound, sound + "\n") == []
    assert new_error_lines(name, sound, broken) == [2]


@pytest.mark.parametrize(
    ("name", "before", "after", "cause"),
    [
        ("a.json", "[,\n1,\n2]", "[,\n1,\n2 3]", "already had a syntax error"),
        ("a.yaml", None, "{{- if .a }}\nb: 1\n{{- end }}\n", "template"),
        ("a.json", None, "[" * 100_000, "limits of the parser"),
    ],
    ids=["old error", "template", "deep"],
)
def test_a_text_that_cannot_be_judged_is_not_called_sound(name, before, after, cause):
    with pytest.raises(SyntaxNotChecked, match=cause):
        compare_syntax(name, TextChange(before, after))


@pytest.mark.parametrize("base", ["", "||||||| base\nold\n"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_conflict_is_reduced_to_its_first_side(base, ending):
    text = f"a\n<<<<<<< HEAD\nours\n{base}=======\ntheirs\n>>>>>>> topic\nz\n".replace("\n", ending)
    assert conflict_in("f", text).line == 2
    assert with_first_sides(text).split() == ["a", "ours", "z"]
    assert with_first_sides(text).count("\n") == text.count("\n")


def test_a_lone_marker_is_no_conflict():
    assert conflict_in("f", "<<<<<<< HEAD\nTitle\n=======\n") is None


@pytest.mark.parametrize(
    ("name", "before", "after", "only_comments"),
    [
        ("a.py", 'def f():\n    """A."""\n', 'def f():\n    """B."""  # b\n', True),
        ("a.py", 'A = """a"""\n', 'A = """b"""\n', False),
        ("a.py", "a = []  # type: list[int]\n", "a = []  # type: list[str]\n", False),
        ("a.py", "if a:\n    b\n    c\n", "if a:\n    b\nc\n", False),
        ("a.ts", "/** A. */\nlet a = 1;\n", "/** B. */\nlet a = 1; // b\n", True),
        ("a.ts", 'type A = "//a";\n', 'type A = "//b";\n', False),
        ("a.js", "/** @type {A} */\nlet a;\n", "/** @type {B} */\nlet a;\n", False),
        ("a.go", "//go:build a\npackage a\n", "//go:build b\npackage a\n", False),
        ("a.rs", "/// A.\nfn a() {}\n", "/// B.\nfn a() {}\n", True),
    ],
)
def test_which_edits_change_only_comments(name, before, after, only_comments):
    assert changes_only_comments(name, TextChange(before, after)) == only_comments


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("class A:\n    def f(\n        self, @\n    ): ...\n", {"A", "f"}),
        ("class A:\n    def __init__(self) -> None:\n        self.b = @\n", {"A", "b"}),
        ("def f():\n    local = @\n", {"f"}),
        ("def f() -> int:\n    local = @\n", set()),
        ("def f(\n    a,\n) -> int:\n    local = @\n", set()),
        ("def f(\n    a,\n) -> @:\n    pass\n", {"f"}),
        ("export interface A {\n  readonly b?: @;\n}\n", {"A", "b"}),
        ("func (a *A) Run(@) {\n}\n", {"Run"}),
        ("type A struct {\n\tSize @\n}\n", {"A", "Size"}),
    ],
)
def test_which_names_an_edit_touches(text, names):
    assert changed_names(TextChange(text.replace("@", "int"), text.replace("@", "new"))) == names


@pytest.mark.parametrize(
    ("inserted", "names"),
    [("    b: int\n", {"A", "b"}), ("def g(): ...\n", set()), ("@cache\n", {"f"})],
)
def test_which_names_an_insertion_touches(inserted, names):
    above = "class A:\n    a: int\n"
    below = "def f(): ...\n"
    assert changed_names(TextChange(above + below, above + inserted + below)) == names


def test_a_message_loses_its_lists_and_keeps_its_details():
    message = "No match\n\ninfo: Possible overloads:\ninfo:   (a) -> b\ninfo: `a` is missing"
    assert trimmed_message(message) == "No match\n`a` is missing"


@pytest.mark.parametrize(
    ("word", "is_inactive"), [("a", False), ("b", True), ("c", True), ("d", False)]
)
def test_a_change_in_inactive_code_is_noticed(word, is_inactive):
    text = "a\nb\nc\nd\n"
    assert (
        changes_any_of(TextChange(text, text.replace(word, "x")), [LineRange(2, 3)]) == is_inactive
    )
