import os
import shutil
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from creor.config.schema import BUILT_IN_SERVERS
from creor.intel.checkers.linters import LINTERS
from creor.intel.importers import ImporterIndex
from creor.intel.languages import BUILT_IN
from creor.intel.mentions import mentions_in
from creor.intel.problems import TextChange, compare, problems_in
from creor.intel.search.chunks import chunks, words
from creor.workspace.files.positions import Units
from creor.workspace.index.fuzzy import best_matches
from creor.workspace.index.inventory import Inventory
from support.project import wait_for


def new_lines(before, after):
    """Each line with `!` has a problem, and all have the same message."""

    def problems(text):
        starts = [
            {"line": n, "character": 0} for n, line in enumerate(text.split("\n")) if "!" in line
        ]
        found = [{"range": {"start": start}, "message": "bad"} for start in starts]
        return problems_in("f", text, found, Units(), "error")

    came, _ = compare(problems(before), problems(after), {"f": TextChange(before, after)})
    return [problem.line for problem in came]


@pytest.mark.parametrize(
    ("before", "after", "new"),
    [
        ("a\nb!\n", "x\ny\na\nb!\n", []),
        ("a\nb!\n", "a\nc!\n", []),
        ("a!\nb\nc\nd\n", "b\nc\nd\n  a!\n", []),
        ("a!\nb\n", "a!\nb\na!\n", [3]),
        ("a!\nb\nc\n", "a\nb\nc!\n", [3]),
    ],
)
def test_which_problems_are_new(before, after, new):
    assert new_lines(before, after) == new


LINES = st.lists(st.sampled_from(["a", "b", "", "a!", "b!"]), max_size=12)


@given(LINES, st.lists(st.tuples(st.integers(0, 12), st.sampled_from(["a", "x", "", "n!"]))))
def test_inserted_lines_bring_only_their_own_problems(lines, insertions):
    after = list(lines)
    for index, line in insertions:
        after.insert(index, line)
    new = new_lines("\n".join([*lines, ""]), "\n".join([*after, ""]))
    assert [after[number - 1] for number in new] == ["n!"] * after.count("n!")


@given(st.text("aé😀\u2028", max_size=8), st.sampled_from(["utf-8", "utf-16", "utf-32"]))
def test_positions_go_there_and_back(line, encoding):
    units = Units(encoding)
    assert [units.characters(line, units.width(line[:n])) for n in range(len(line))] == [
        *range(len(line))
    ]


@pytest.mark.parametrize(
    ("changed", "user", "text"),
    [
        ("p/shapes.py", "a.py", "\ufeffimport p.shapes as s"),
        ("p/shapes.py", "p/a.py", "def f():\n    from . import (\n  x,\n  shapes)"),
        ("p/shapes.py", "a.py", "from p import (\n  x,  # noqa (old)\n  shapes)"),
        ("p/shapes.py", "a.py", "from p import x, \\\r\n  shapes"),
        ("p/__init__.py", "p/q/a.py", "from .. import x"),
        ("p/shapes.py", "p/a.py", "from.shapes import*"),
        ("p/shapes.py", "p/a.py", "import os; from shapes import area"),
        ("p/shapes.py", "p/q/a.py", "from ..shapes \\\n  import area"),
        ("p/shapes.py", "a.py", "import os, p.shapes"),
        ("p/shapes.py", "a.py", "from p import (\n  x,  # old; see setup()\n  shapes)"),
        ("lib.rs", "main.rs", "mod lib;"),
        ("p/q/__init__.py", "a.py", "from p.q.r import x"),
        ("p/lib.py", "p/a.py", "from .lib import x"),
        ("p-stubs/shapes.pyi", "a.py", "import p.shapes"),
        ("shapes.py", "a.py", "from . import shapes"),
        ("geo/index.ts", "geo/a.ts", 'import { a } from "./index";'),
        ("src/lib.ts", "src/a.ts", 'import { a } from "./lib";'),
        ("my-shapes.ts", "a.ts", 'import {\n a,\n} from "./my-shapes.js";'),
        ("geo/index.ts", "a.ts", "const geo = require('./geo')"),
        ("geo/area.go", "main.go", 'import (\n\t"fmt"\n\t"x.org/m/geo"\n)'),
        ("geo/area.go", "geo/other.go", "package geo"),
        ("src/shapes.rs", "src/main.rs", "fn main() { shapes::area(1); }"),
        ("inc/shapes.h", "a.c", '#include "inc/shapes.h"'),
    ],
)
def test_users_are_found_by_their_imports(project, changed, user, text):
    suffix = os.path.splitext(user)[1]
    project.add({changed: "", user: text, f"else/no{suffix}": "import other\nshapes = geo"})
    inventory = Inventory(project.root, project.state)
    index = ImporterIndex(project.root, inventory, [suffix])
    assert index.importers_of({changed: TextChange("", "x")}, unsaved={}, limit=9) == [user]
    inventory.close()


def test_a_module_is_told_from_its_namesakes_in_other_packages(project):
    project.add({"a/utils.py": "", "a/user.py": "from .utils import x"})
    project.add({"b/user.py": "from .utils import x", "c.py": "from b.utils import a"})
    with closing(Inventory(project.root, project.state)) as inventory:
        index = ImporterIndex(project.root, inventory, [".py"])
        assert index.importers_of({"a/utils.py": TextChange("", "x")}, {}, 9) == ["a/user.py"]


def test_a_module_is_followed_through_a_file_that_it_is_imported_from(project):
    project.add({"geo/shapes.py": "", "api.py": "from geo import shapes"})
    project.add({"a.py": "from api import shapes", "b.py": "from api import other"})
    with closing(Inventory(project.root, project.state)) as inventory:
        index = ImporterIndex(project.root, inventory, [".py"])
        edits = {"geo/shapes.py": TextChange("", "x")}
        assert index.importers_of(edits, {}, 9) == ["a.py", "api.py"]


@pytest.mark.parametrize("module", ["geo", "x.org/geo", "x.org/go/geo/v2", "gopkg.in/geo.v3"])
def test_the_top_package_of_a_go_module_is_imported_by_the_modules_name(project, module):
    project.add({"go.mod": f"module {module} // Shapes\r\n", "area.go": "package geo"})
    project.add({"cmd/main.go": f'import "{module}"', "tool/main.go": 'import "x.org/go/v2"'})
    with closing(Inventory(project.root, project.state)) as inventory:
        index = ImporterIndex(project.root, inventory, [".go"])
        assert index.importers_of({"area.go": TextChange("", "x")}, {}, 9) == ["cmd/main.go"]


def test_a_workspace_that_is_a_package_is_imported_by_its_name(project):
    project.add({"geo/shapes.py": "", "geo/user.py": "import geo.shapes"})
    with closing(Inventory(project / "geo", project.state)) as inventory:
        index = ImporterIndex(project / "geo", inventory, [".py"])
        assert index.importers_of({"shapes.py": TextChange("", "x")}, {}, 9) == ["user.py"]


@pytest.mark.parametrize("other_words", [0, 100])
def test_only_whole_words_count_as_mentions(other_words):
    texts = {"part": "areas, my_area, éarea", "whole": "areas(x.area)", "alone": "area"}
    wanted = {"area", *(f"word{number}" for number in range(other_words))}
    assert mentions_in(texts, wanted, texts.get) == {"whole": {"area"}, "alone": {"area"}}


IMPORTS_B = 'import { b } from "./middle";\n'


@pytest.mark.parametrize(
    ("middle", "is_affected"),
    [
        ("export const b = size();\n", True),
        ("const a = size();\nexport const b = [a];\n", True),
        ("export function b() {\n  return size();\n}\n", True),
        ('export * from "./shapes";\n', True),
        ("export { size as b };\n", True),
        ("export function b(): void {\n  size();\n}\n", False),
    ],
)
def test_a_changed_type_is_followed_through_other_files(project, middle, is_affected):
    old = "export const size = () => 1;\n"
    middle = 'import { size } from "./shapes";\n' + middle
    project.add({"shapes.ts": old, "middle.ts": middle, "user.ts": IMPORTS_B})
    edits = {"shapes.ts": TextChange(old, old.replace("1", "'one'"))}
    with closing(Inventory(project.root, project.state)) as inventory:
        users = ImporterIndex(project.root, inventory, [".ts"]).importers_of(edits, {}, limit=9)
    assert ("user.ts" in users) == is_affected


@pytest.mark.parametrize(("changed", "users"), [("a.h", ["a.c", "b.c", "b.h"]), ("a.c", [])])
def test_a_header_reaches_every_file_that_includes_it_however_indirectly(project, changed, users):
    project.add({"a.h": "", "a.c": '#include "a.h"', "b.h": "#include <x/a.h>"})
    project.add({"b.c": '#include "b.h"', "c.c": '#include "data.h"'})
    with closing(Inventory(project.root, project.state)) as inventory:
        index = ImporterIndex(project.root, inventory, [".c", ".h"])
        assert index.importers_of({changed: TextChange("", "x")}, unsaved={}, limit=9) == users


@pytest.mark.parametrize("inotify", [True, False])
def test_the_inventory_follows_the_disk(project, inotify):
    project.add({"a/b/c": "", "d": "", "e": "", "f.log": ""})
    inventory = Inventory(project.root, project.state, inotify=inotify)
    follower = inventory.follow()
    seen = {}
    shutil.move(project / "a", project / "z")
    (project / "d").unlink()
    project.add({"d/new": "", "e": "more", ".gitignore": "*.log\n"})
    expected = dict.fromkeys(["a/b/c", "d", "f.log"], "deleted") | {"e": "changed"}
    expected |= dict.fromkeys(["z/b/c", "d/new", ".gitignore"], "created")
    wait_for(lambda: seen.update(inventory.changes(follower) | seen) or seen == expected)
    project.add({"z/b/later": ""})
    wait_for(lambda: inventory.files().keys() == {"z/b/c", "z/b/later", "d/new", "e", ".gitignore"})
    inventory.close()


def test_identifiers_are_split():
    assert words("parseHTTPHeader2 retry_once größeX") == [
        *("parse", "http", "header", "2", "retry", "once", "größe", "x")
    ]


@pytest.mark.parametrize(
    ("name", "text", "names"),
    [
        ("a.py", "x = 1\nclass A:\n    # why\n    async def f(self): ...\n", ["", "A", "A.f"]),
        (
            "a.ts",
            "export const f = (a) => 1\nclass B {\n  go(x: T): U {\n if (x) {\n",
            ["f", "B", "B.go"],
        ),
        ("a.go", "func (s *S) Run() {\n}\ntype T struct {\n", ["Run", "T"]),
        ("a.rs", "pub(crate) fn go() {}\n", ["go"]),
        ("a.c", "static int *find(char *s) {\n", ["find"]),
        ("a.md", "# One\ntext\n## Two\n", ["One", "Two"]),
    ],
)
def test_chunks_are_cut_at_definitions(name, text, names):
    assert [chunk.name for chunk in chunks(name, text)] == names


@pytest.mark.parametrize(
    ("query", "ranked"),
    [
        ("app", ["src/App.tsx", "src/app_test.py", "app/wrapper.py"]),
        ("src test", ["src/app_test.py"]),
        ("wrapepr", ["app/wrapper.py"]),
        ("[^\\", []),
    ],
)
def test_fuzzy_names(query, ranked):
    assert best_matches(query, ["app/wrapper.py", "src/app_test.py", "src/App.tsx"]) == ranked


def test_the_schema_knows_the_built_in_servers():
    servers = [language.server for language in BUILT_IN]
    linters = [linter.language.server for linter in LINTERS]
    assert (*servers, *linters, "cargo") == BUILT_IN_SERVERS
