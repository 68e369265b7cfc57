import os
import shutil

import pytest

from creor.config.home import Home
from creor.intel.search import index, model_files
from support.editor import RICH, Editor
from support.model import edits, runs, uses
from support.search import searching

NET = "import time\n\n\n@logged\ndef retryWithBackoff(request):\n    time.sleep(1)\n\n\ndef other():\n    pass\n"  # noqa: E501


def asks(query, **more):
    return uses("codesearch", query=query, **more)


def outputs(run):
    return [end["output"] for end in run.of_type("tool_end")]


def test_a_hit_is_a_definition_with_its_lines(project):
    run = project.add({"net.py": NET}).turn(asks('backoff "retries" OR* (NEAR'), flags=[])
    assert run.last["output"].split("\n") == [
        "net.py:4-6 retryWithBackoff",
        "4\t@logged",
        "5\tdef retryWithBackoff(request):",
        "6\t    time.sleep(1)",
    ]


def test_it_follows_edits_commands_and_time_between_runs(project):
    project.add({"a/net.py": NET})
    run = project.turn(
        asks("backoff"),
        edits("a/net.py", "Backoff", "Jitter"),
        asks("backoff"),
        runs("mv a b"),
        asks("jitter"),
    )
    assert [output[:10] for output in outputs(run)[::2]] == [
        "a/net.py:4",
        "Nothing ma",
        "b/net.py:4",
    ]
    project.add({"b/net.py": "def quota(): pass\n"})
    assert outputs(project.turn(asks("jitter quota"))) == [
        "b/net.py:1-1 quota\n1\tdef quota(): pass"
    ]


def test_ignore_files_rules_and_the_folder_bind_it(project):
    names = ["src/a.py", "src2/b.py", "build/c.py", "private/d.py", ".env"]
    project.add(dict.fromkeys(names, NET) | {".gitignore": "build/\n"})
    assert "private/d.py" in project.turn(asks("backoff")).last["output"]
    project.configure(permissions={"read": {"private/": "deny"}})
    everywhere, inside = outputs(project.turn(asks("backoff"), asks("backoff", path="src")))
    assert [name for name in names if name in everywhere] == names[:2]
    assert "[2 files left out" in everywhere
    assert [name for name in names if name in inside] == names[:1]


def test_it_searches_unsaved_text(project):
    editor = Editor(project.add({"net.py": NET}), RICH)
    editor.open("net.py")
    editor.retype("net.py", "def quota(): pass\n")
    editor.chat(asks("quota backoff"))
    editor.finish()
    assert project.model.told == "net.py:1-1 quota\n1\tdef quota(): pass"


def test_the_editor_is_shown_progress(project):
    editor = Editor(project.add({f"m{n}.py": NET for n in range(150)}), RICH)
    editor.chat(asks("backoff"))
    editor.finish()
    assert editor.sent("window/workDoneProgress/create")


def test_a_damaged_index_is_built_again(project):
    project.add({"net.py": NET}).turn(asks("backoff"))
    [path] = project.state.glob("index/*/*.sqlite")
    path.write_bytes(b"rubbish" * 1000)
    assert "net.py" in project.turn(asks("backoff")).last["output"]


def test_an_unfinished_index_answers_and_says_so(project, monkeypatch):
    project.add({f"m{n}.py": NET * 20 for n in range(300)})
    with searching(project.root, project.state) as search:
        monkeypatch.setattr(index, "WAIT_SECONDS", 0)
        assert "not complete yet" in search("backoff")[1][0]
        monkeypatch.setattr(index, "WAIT_SECONDS", 60)
        hits, gaps = search("backoff")
    assert (len(hits), gaps) == (5, [])


@pytest.fixture(scope="module")
def model_folder(tmp_path_factory):
    state = tmp_path_factory.mktemp("model")
    return model_files.install(Home(state, state), None)


def test_with_a_model_it_finds_by_meaning(project, model_folder):
    dog = "def bark(dog):\n    puppy.wag_tail()\n"
    project.add(
        {"net.py": NET, "a.py": dog, "b.py": "def invoice(total):\n    return total + tax\n"}
    )
    assert outputs(project.turn(asks("pet animal"))) == ["Nothing matches."]
    assert project.creor("embeddings", "--from", model_folder).code == 0
    with searching(project.root, project.state) as search:
        while (found := search("pet animal"))[1]:
            pass
        assert found[0][0].path == "a.py"
        os.remove(project / "a.py")
        assert "a.py" not in [hit.path for hit in search("pet animal")[0]]


def test_a_broken_model_leaves_the_keywords(project, model_folder):
    copy = shutil.copytree(model_folder, model_files.model_folder(Home(*[project.state] * 2)))
    (copy / model_files.WEIGHTS).write_bytes(b"rubbish")
    with searching(project.add({"net.py": NET}).root, project.state) as search:
        while "model failed" not in (found := search("backoff"))[1][0]:
            pass
    assert found[0][0].name == "retryWithBackoff"


def test_find_files(project):
    project.add(
        {"src/user_controller.py": "login", "docs/users/control.md": "", "src/other.py": ""}
    )
    project.add({"keys/user_control.pem": "login"}).configure(
        permissions={"read": {"*.pem": "deny"}}
    )
    ranked, holding, inside = outputs(
        project.turn(
            uses("find_files", query="usrctrl"),
            uses("find_files", query="usr", content_pattern="log.n"),
            uses("find_files", query="usr", path="docs"),
        )
    )
    note = "[1 file left out: the rules do not allow reading.]"
    assert ranked.split("\n") == ["src/user_controller.py", "docs/users/control.md", note]
    assert holding.split("\n") == ["src/user_controller.py", note]
    assert inside == "docs/users/control.md"
    found = Editor(project, RICH).request("creor/findFiles", query="usrctrl")
    assert found["paths"] == ranked.split("\n")[:2]
