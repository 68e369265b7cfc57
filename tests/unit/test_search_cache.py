"""A search through the cache finds exactly what ripgrep finds by itself."""

import asyncio
import codecs
import os
import random
import shutil
import time
from contextlib import suppress

import pytest

from creor.config.home import Home
from creor.workspace.index import search_cache
from creor.workspace.index.inventory import Inventory
from creor.workspace.index.quiet_folders import reports_every_change
from creor.workspace.index.search import Query, search
from creor.workspace.index.search_cache import SearchCache

FOLDERS = ["a", "a/b", "with space", "[x]", "ignored", "a/ünï", "!c", "Acme Inc.", "{a,b}"]
FILES = [
    "one.py",
    "#two",
    "*.txt",
    "line\nbreak",
    "back\\slash",
    "end ",
    "x.log",
    "not-utf8-\udcff",
]
CONTENTS = [
    b"alpha\nbeta\n",
    b"beta\r\ngamma\r\n",
    b"no end gamma",
    b"",
    b"first line\nalpha\0binary",
    b"caf\xe9 alpha\n",
    codecs.BOM_UTF8 + b"alpha\n",
    "alpha\ngamma\n".encode("utf-16"),
    b"filler\n" * 10_000 + b"beta\n",
]
QUERIES = [
    Query("alpha"),
    Query("^alpha$"),
    Query("gamma$", before=1),
    Query("BETA", ignore_case=True),
    Query(r"\Abeta"),
    Query("(?-m)^beta"),
    Query("one.py"),  # These two match only the headings in a segment.
    Query("#two"),
    Query("^$"),
]


class Searcher:
    """A workspace's cache, as one process has it."""

    def __init__(self, root):
        self.root = root
        self.home = Home(root.with_name("state"), root.with_name("state"))
        self.inventory = Inventory(root, self.home.state)
        self.cache = SearchCache(root, self.inventory, self.home)

    def fill(self):
        time.sleep(0.03)  # A file that has only just changed is left out.
        self.candidates(Query("anything"))
        self.cache.fill(lambda names: names)

    def candidates(self, query, folder=""):
        return asyncio.run(self.cache.candidates(query, self.root / folder))

    def lines(self, query, folder="", *, with_cache=True):
        candidates = self.candidates(query, folder) if with_cache else None

        async def collect():
            lines = search(query, self.root, self.root / folder, candidates=candidates)
            return sorted([line async for line in lines])

        return asyncio.run(collect())

    def segments(self):
        return sorted(self.home.state.glob("index/*/search-1/*.txt"))

    def close(self):
        self.inventory.close()
        self.cache.close()


@pytest.fixture
def open_searcher(tmp_path, monkeypatch):
    if not (shutil.which("rg") and reports_every_change(tmp_path.stat())):
        pytest.skip("the cache needs ripgrep, Linux and a local disk")
    monkeypatch.setattr(search_cache, "MIN_FILES", 3)
    root = tmp_path / "project"
    (root / "a").mkdir(parents=True)
    for number in range(10):
        (root / f"a/file{number}").write_text(f"word{number}\n")
    opened = []
    yield lambda: opened.append(Searcher(root)) or opened[-1]
    for each in opened:
        each.close()


@pytest.fixture
def searcher(open_searcher):
    made = open_searcher()
    made.fill()
    return made


def change_something(root, choose):
    folder = root / choose(FOLDERS)
    with suppress(OSError):
        match choose(["write"] * 6 + ["delete", "move", "link", "ignore"]):
            case "write":
                folder.mkdir(parents=True, exist_ok=True)
                (folder / choose(FILES)).write_bytes(choose(CONTENTS))
            case "delete":
                (folder / choose(FILES)).unlink()
            case "move":
                folder.rename(root / choose(FOLDERS))
            case "link":
                os.link(folder / choose(FILES), root / choose(FOLDERS) / choose(FILES))
            case "ignore":
                (root / ".gitignore").write_text(choose(["", "ignored/\n*.log\n", "*.py\n!b/\n"]))


@pytest.mark.parametrize("seed", range(3))
def test_the_results_are_ripgreps_own_while_the_tree_changes(open_searcher, seed):
    choose = random.Random(seed).choice
    searcher = open_searcher()
    narrowed_count = 0
    for step in range(40):
        for _ in range(choose([1, 3, 10])):
            change_something(searcher.root, choose)
        if step % 15 == 14:
            searcher = open_searcher()
        if step % 4 == 0:
            searcher.fill()
        query = choose(QUERIES)
        folder = choose(["", "", "a"]) if (searcher.root / "a").is_dir() else ""
        assert searcher.lines(query, folder) == searcher.lines(query, folder, with_cache=False)
        narrowed_count += searcher.candidates(query, folder) is not None
    assert narrowed_count > 10


@pytest.mark.parametrize("query", [Query("word3"), Query("w.+3"), Query("WORD3", ignore_case=True)])
def test_only_matching_and_changed_files_are_opened(searcher, query):
    assert searcher.candidates(query) == {"a/file3"}
    (searcher.root / "a/file5").write_text("other\n")
    assert searcher.candidates(query) == {"a/file3", "a/file5"}
    assert searcher.candidates(query, "a") == {"file3", "file5"}


def test_the_real_search_keeps_to_the_candidates(searcher):
    async def collect():
        lines = search(Query("word"), searcher.root, searcher.root, candidates={"a/file3"})
        return [line.text async for line in lines]

    assert asyncio.run(collect()) == ["word3"]


def test_the_next_run_takes_up_the_cache_and_sees_what_changed_meanwhile(searcher, open_searcher):
    searcher.close()
    changed = searcher.root / "a/file5"
    before = changed.stat()
    changed.write_text("word3\n")
    os.utime(changed, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert open_searcher().candidates(Query("word3")) == {"a/file3", "a/file5"}


def test_a_write_through_a_new_hard_link_is_found_under_both_names(searcher):
    os.link(searcher.root / "a/file1", searcher.root / "twin")
    (searcher.root / "twin").write_text("news\n")
    assert [line.path.name for line in searcher.lines(Query("news"))] == ["file1", "twin"]


@pytest.mark.parametrize("name", ["Inc./notes etc.", "(shop)/[id]/@ü+.tsx", "tab\t", " {a,b}? "])
def test_a_file_with_an_unusual_name_is_found(searcher, name):
    (searcher.root / name).parent.mkdir(parents=True, exist_ok=True)
    (searcher.root / name).write_text("news\n")
    searcher.fill()
    assert [line.path for line in searcher.lines(Query("news"))] == [searcher.root / name]


def test_spaces_and_brackets_do_not_become_wildcards_which_are_slow(searcher):
    for name in ("my [notes]", "my notes", "myXnotes"):
        (searcher.root / name).write_text("news\n")

    async def collect():
        lines = search(Query("news"), searcher.root, searcher.root, candidates={"my [notes]"})
        return [line.path.name async for line in lines]

    assert asyncio.run(collect()) == ["my [notes]"]


@pytest.mark.parametrize("rule_file", [".rgignore", ".ignore", "../.ignore", "a/.rgignore"])
def test_what_only_ripgreps_own_rules_let_in_is_found(searcher, rule_file):
    (searcher.root / "a/made").mkdir()
    (searcher.root / "a/made/file").write_text("news\n")
    (searcher.root / "a/.gitignore").write_text("made/\n")
    (searcher.root / rule_file).write_text("!made/\n")
    assert len(searcher.lines(Query("news"))) == 1


def test_a_change_of_gits_own_excludes_counts_at_once(searcher):
    excludes = searcher.root / ".git/info/exclude"
    excludes.parent.mkdir(parents=True)
    excludes.write_text("hidden\n")
    (searcher.root / "hidden").write_text("news\n")
    assert not searcher.lines(Query("news"))
    excludes.write_text("")
    assert len(searcher.lines(Query("news"))) == 1


def test_a_folder_does_not_inherit_the_rules_of_one_that_had_its_name(searcher):
    for folder in ("current", "next"):
        (searcher.root / folder).mkdir()
        (searcher.root / folder / "file").write_text("news\n")
    (searcher.root / "current/.gitignore").write_text("file\n")
    searcher.fill()
    (searcher.root / "current").rename(searcher.root / "old")
    (searcher.root / "next").rename(searcher.root / "current")
    assert [line.path.parent.name for line in searcher.lines(Query("news"))] == ["current"]


def test_a_cache_that_nobody_has_used_for_weeks_is_removed(searcher, open_searcher):
    (own,) = searcher.segments()
    unused, recent = (searcher.home.state / f"index/{name}/search-1" for name in ("old", "new"))
    for folder in (unused, recent):
        folder.mkdir(parents=True)
    for folder in (unused, own.parent):
        os.utime(folder, (0, 0))
    open_searcher().candidates(Query("word"))
    assert (own.exists(), recent.exists(), unused.exists()) == (True, True, False)


def test_ignore_rules_above_the_workspace_still_count(searcher):
    (searcher.root.parent / ".gitignore").write_text("file3\n")
    assert searcher.lines(Query("word[34]")) == searcher.lines(Query("word4"), with_cache=False)


@pytest.mark.parametrize("damage", ["delete", "empty", "break the table"])
@pytest.mark.parametrize("restarts", [False, True])
def test_a_damaged_cache_loses_no_result(searcher, open_searcher, damage, restarts):
    (segment,) = searcher.segments()
    if damage == "delete":
        shutil.rmtree(searcher.home.state)
    elif damage == "empty":
        segment.write_bytes(b"")
    else:
        segment.with_suffix(".json").write_text("[1")
    if restarts:
        searcher = open_searcher()
    assert len(searcher.lines(Query("word"))) == 10


def test_old_text_does_not_pile_up(searcher):
    for generation in range(3):
        for file in (searcher.root / "a").iterdir():
            file.write_text(f"generation{generation}\n")
        searcher.fill()
    (segment,) = searcher.segments()
    assert b"generation2" in segment.read_bytes()


def test_a_bad_pattern_is_left_to_the_real_search_to_report(searcher):
    assert searcher.candidates(Query("(")) is None


def test_a_tree_that_is_too_large_to_list_is_searched_whole(searcher, open_searcher, monkeypatch):
    (searcher.root / "a/deeper").mkdir()
    monkeypatch.setattr("creor.workspace.index.inventory.MAX_ENTRIES", 5)
    assert open_searcher().candidates(Query("word3")) is None
