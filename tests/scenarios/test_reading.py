import base64
import json
import os
import shutil
import sys

import pytest

from support.documents import pdf
from support.model import edits, reads, runs, says, together, uses
from support.project import wait_for

PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8"
    "z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


def outputs(project, *calls, **options):
    """Make the calls in one step, and return their outputs in the order of the calls."""
    run = project.turn(together(*calls), **options)
    by_call = {end["call_id"]: end["output"] for end in run.of_type("tool_end")}
    return [by_call[start["call_id"]] for start in run.of_type("tool_start")]


def test_ranges_and_what_ends_a_line(project):
    project.add(
        {"f": "a\x0cb\u2028c\r\ntwo\nthree\nfour", "empty": "", "long": "x" * 9000 + "\nend\n"}
    )
    ranged, whole, past, empty, long = outputs(
        project,
        reads("f", offset=2, limit=2),
        reads("f"),
        reads("f", offset=9),
        reads("empty"),
        reads("long"),
    )
    assert ranged == "2\ttwo\n3\tthree\n[The file goes on. Read on with offset=4.]"
    assert whole == "1\ta\x0cb\u2028c\n2\ttwo\n3\tthree\n4\tfour"
    assert (past, empty) == ("The file has only 4 lines.", "The file is empty.")
    assert len(long) < 2100 and long.endswith("characters]\n2\tend")


def test_encodings_read_alike(project):
    text = "# Le café est très chaud, déjà prêt.\n"
    codecs = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]
    project.add({codec: text.encode(codec) for codec in codecs})
    assert set(outputs(project, *map(reads, codecs))) == {f"1\t{text.strip()}"}


@pytest.mark.parametrize("codec", ["utf-8", "utf-16"])
def test_a_huge_file_is_streamed(project, codec):
    project.add({"log": "".join(f"{n} é {'x' * 200}\n" for n in range(1, 90_000)).encode(codec)})
    [text] = outputs(project, reads("log", offset=80_000, limit=1))
    assert text.startswith("80000\t80000 é xxx")


def test_reading_something_that_is_not_text_says_what_it_is(project):
    project.add({"blob": bytes(range(256)), "src/parser.py": ""})
    os.mkfifo(project / "pipe")
    blob, pipe, folder, moved, typo = outputs(
        project, *map(reads, ["blob", "pipe", "src", "parser.py", "src/praser.py"])
    )
    assert "binary file of 256 bytes" in blob and "special file" in pipe and "Use ls" in folder
    assert "Did you mean: src/parser.py?" in moved and "src/parser.py?" in typo


def test_an_image_is_sent_as_an_image(project):
    project.add({"shot.JPG": base64.b64decode(PIXEL)})
    run = project.turn(together(reads("shot.JPG"), uses("ls")))
    assert project.model.requests[-1]["messages"][-1]["content"][1]["image_url"] == {
        "url": f"data:image/png;base64,{PIXEL}"
    }
    assert PIXEL not in run.of_type("tool_end")[0]["output"]


def test_a_pdf_is_read_by_page(project):
    project.add({"doc.pdf": pdf("alpha", "beta", "gamma")})
    project.add({"bad.pdf": "%PDF-1.4 and no more"})
    some, past, bad = outputs(
        project, reads("doc.pdf", pages="2-3"), reads("doc.pdf", pages=7), reads("bad.pdf")
    )
    assert some == "[page 2 of 3]\nbeta\n\n[page 3 of 3]\ngamma"
    assert "has 3 pages" in past and "cannot be read" in bad


def test_a_notebook_is_read_as_cells(project):
    shown = [{"text": ["2\n"]}, {"data": {"image/png": PIXEL, "text/plain": ["<Figure>"]}}]
    cell = {"cell_type": "code", "id": "sum", "source": ["a = 1\n", "a + 1"], "outputs": shown}
    project.add({"n.ipynb": json.dumps({"cells": [cell]})})
    [text] = outputs(project, reads("n.ipynb"))
    lines = [line.partition("\t")[2] for line in text.split("\n")]
    assert lines == [
        "[cell 1: code, id sum]",
        "a = 1",
        "a + 1",
        "[output]",
        "2",
        "[output]",
        "<Figure>",
        "[image/png]",
    ]


def test_the_model_is_told_once_of_a_file_that_changed_outside(project):
    project.add({"f": "a\n", "g": "a\n"})
    sleeps = [runs(f"sleep 0.{n}") for n in (3, 4, 5)]
    change = sleeps[0].after(lambda: project.add({"f": "b\n", "g": "a\n"}))
    project.turn(together(reads("f"), reads("g")), change, *sleeps[1:])
    told = str(project.model.requests[-1])
    assert told.count("Changed since you last read or edited them: f.") == 1


def test_the_model_is_told_of_a_change_to_a_file_that_it_only_edited(project):
    sleeps = [runs(f"sleep 0.{n}") for n in (2, 3, 4)]
    change = sleeps[0].after(lambda: project.add({"f": "c\n"}))
    project.add({"f": "a\n"}).turn(edits("f", "a", "b"), change, *sleeps[1:])
    told = str(project.model.requests[-1])
    assert told.count("Changed since you last read or edited them: f.") == 1


def test_glob_sorts_by_time_and_honours_ignore_files(project):
    names = [
        "old.py",
        "s/new.py",
        "s/t.tsx",
        "out/gen.py",
        "s/skip.py",
        "node_modules/m.py",
        ".hidden/h.py",
    ]
    project.add(
        dict.fromkeys(names, "") | {".gitignore": "\ufeffout/\r\n", "s/.gitignore": "skip.py\n"}
    )
    for age, name in enumerate(reversed(names)):
        os.utime(project / name, (age, age))
    assert outputs(
        project,
        uses("glob", pattern="**/*.py"),
        uses("glob", pattern="s/*.{py,tsx}"),
        uses("glob", pattern="*.py", exclude=["s/", ".hidden"]),
        uses("glob", pattern="*.py", path="out"),
        uses("glob", pattern=f"{project.root}/s/*.tsx"),
    ) == ["old.py\ns/new.py\n.hidden/h.py", "s/new.py\ns/t.tsx", "old.py", "out/gen.py", "s/t.tsx"]


def test_ls_gives_kind_and_size_of_any_name(project):
    project.add({"b.txt": "123", "z/f": "", os.fsdecode(b"caf\xe9"): "", "x.log": ""})
    (project / "link").symlink_to("b.txt")
    [text] = outputs(project, uses("ls", ignore=["*.log"]))
    assert text == "z/\tfolder\nb.txt\tfile, 3 bytes\ncaf\ufffd\tfile, 0 bytes\nlink\tlink to b.txt"


@pytest.fixture(params=["rg", "git"])
def searcher(project, request):
    """Leave only one search program on PATH."""
    (project.folder / "bin").mkdir()
    (project.folder / "bin" / request.param).symlink_to(
        shutil.which(request.param) or pytest.skip("missing")
    )
    project.env["PATH"] = str(project.folder / "bin")


def test_grep_works_alike_with_either_search_program(project, searcher):
    project.add(
        {
            "a.py": "one\nHit\nthree\n",
            "s/b.js": "hit\r\nhit 2\r\n",
            "out/c": "hit\n",
            ".gitignore": "out\n",
        }
    )
    project.add({"min.js": "x" * 99_999 + "--flag" + "y" * 9_999, "node_modules/m": "hit\n"})
    plain, context, files, count, limited, dash, one, bad, none = outputs(
        project,
        uses("grep", pattern="hit"),
        uses("grep", pattern="hit", case_insensitive=True, glob="*.py", context=1),
        uses("grep", pattern="(?i)hit", output_mode="files"),
        uses("grep", pattern=r"hit|\d", output_mode="count", path="s"),
        uses("grep", pattern="hit", head_limit=1),
        uses("grep", pattern="--flag"),
        uses("grep", pattern="hit", path="out/c"),
        uses("grep", pattern="("),
        uses("grep", pattern="absent"),
    )
    assert plain == "s/b.js:1:hit\ns/b.js:2:hit 2"
    assert context == "a.py-1-one\na.py:2:Hit\na.py-3-three"
    assert (files, count, one, none) == ("a.py\ns/b.js", "s/b.js:2", "out/c:1:hit", "No matches.")
    assert limited.startswith("s/b.js:1:hit\n[There are more")
    assert "x--flagy" in dash and len(dash) < 500
    assert "unclosed" in bad or "missing closing" in bad


def test_grep_skips_a_virtual_environment_of_any_name_unless_it_is_named(project):
    project.add({"a.py": "hit\n", "env/pyvenv.cfg": "", "env/lib/b.py": "hit\n"})
    whole, named = outputs(
        project, uses("grep", pattern="hit"), uses("grep", pattern="hit", path="env")
    )
    assert (whole, named) == ("a.py:1:hit", "env/lib/b.py:1:hit")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the search cache")
def test_the_search_cache_hides_no_change_and_holds_no_forbidden_file(project):
    project.add({f"src/file{number}": f"word{number}.\n" for number in range(1_600)})
    project.add({".env": "forbidden\n", "private/notes": "forbidden\n"})
    project.configure(permissions={"read": {"private/**": "deny"}})

    def once_the_cache_is_filled(request):
        wait_for(lambda: list(project.state.glob("index/*/search-1/*.json")))
        return runs("echo word7. >> src/file8; rm src/file7; echo word7. > new")

    searches = uses("grep", pattern=r"word7\.|forbidden")
    run = project.turn(searches, once_the_cache_is_filled, searches, flags=["--auto", "medium"])
    before, _, after = (event["output"] for event in run.of_type("tool_end"))
    left_out = "[2 files left out: the rules do not allow reading.]"
    assert before == f"src/file7:1:word7.\n{left_out}"
    assert after == f"new:1:word7.\nsrc/file8:2:word7.\n{left_out}"
    cached = b"".join(file.read_bytes() for file in project.state.glob("index/*/search-1/*"))
    assert b"word9." in cached and b"forbidden" not in cached


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the search cache")
def test_a_file_of_secrets_stays_out_of_the_search_cache_even_if_it_may_be_read(project):
    project.add({".env": "TOKEN=abc\n"} | {f"file{number}": "word\n" for number in range(1_600)})
    project.configure(permissions={"read": {".env": "allow"}})
    tables = "index/*/search-1/*.json"
    ends = says("Done.").after(lambda: wait_for(lambda: list(project.state.glob(tables))))
    assert project.turn(uses("grep", pattern="TOKEN"), ends).last["output"] == ".env:1:TOKEN=abc"
    assert all(b"TOKEN" not in file.read_bytes() for file in project.state.glob("index/*/*/*.txt"))


def test_a_search_tells_nothing_of_a_file_that_it_may_not_read(project):
    project.add({".env": "TOKEN=abc\n", "f": "TOKEN\n"})
    right, wrong, both = outputs(
        project, *(uses("grep", pattern=p) for p in ("=abc", "=xyz", "TOKEN")), flags=[]
    )
    assert right == wrong
    assert both == "f:1:TOKEN\n[1 file left out: the rules do not allow reading.]"
