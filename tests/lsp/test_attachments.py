"""Finding what to attach, attaching it, and finding the files that a reply names."""

import pytest

from support.editor import RICH, Editor

ITERATORS = """\
class Apples:
    def __next__(self):
        return "apple"


class Pears:
    def __next__(self):
        return "pear"
"""


@pytest.fixture
def editor(project):
    return Editor(project, RICH)


def notices_after(editor, prompt, **more):
    editor.chat(prompt=prompt, **more)
    editor.finish()
    return [event["text"] for event in editor.events("notice")]


def test_methods_of_one_name_are_told_apart_and_attached_rightly(project):
    editor = Editor(project.add({"fruit.py": ITERATORS}), RICH)
    symbols = editor.until(lambda: editor.request("creor/findSymbols", query="__next__")["symbols"])
    assert [symbol["label"] for symbol in symbols] == ["Apples.__next__", "Pears.__next__"]
    notices_after(editor, f"@{symbols[1]['mention']}")
    assert '"pear"' in project.model.told
    assert '"apple"' not in project.model.told


def test_a_folder_of_that_name_ranks_first(project):
    editor = Editor(
        project.add({".readthedocs.yaml": "", "docs/a.md": "", "docs.old.txt": ""}), RICH
    )
    assert editor.request("creor/findFiles", query="docs", folders=True)["paths"][0] == "docs/"


def test_a_mention_that_matches_nothing_is_pointed_out(editor):
    [notice] = notices_after(editor, "Compare @calc.pyy, and @other.")
    assert "@calc.pyy, @other," in notice


@pytest.mark.parametrize(
    "prompt",
    ["Is `@cache` safe?", "```\n@cache\n```", "Fix:\n@cache\ndef f(): ...", "Ask a@example.com"],
)
def test_code_and_addresses_are_no_mentions(editor, prompt):
    assert notices_after(editor, prompt) == []


def test_attached_files_and_texts_reach_the_model_under_the_rules(project, editor):
    project.add({"a b.txt": "apple", "k.pem": "CANARY"}).configure(
        permissions={"read": {"*.pem": "deny"}}
    )
    files = [editor.uri("a b.txt"), editor.uri("k.pem")]
    [notice] = notices_after(
        editor, "look", files=files, texts=[{"name": "Untitled-1", "text": "pear"}]
    )
    assert notice.startswith("@k.pem is not attached")
    assert "apple" in project.model.told
    assert "pear" in project.model.told
    assert "CANARY" not in project.model.told


def test_a_name_resolves_to_the_files_whose_paths_end_in_it(project):
    editor = Editor(
        project.add({"src/a/recipes.py": "", "b/recipes.py": "", "my_recipes.py": ""}), RICH
    )
    found = editor.request("creor/resolvePaths", names=["recipes.py", "a/recipes.py", "gone.py"])
    assert found["paths"] == {
        "recipes.py": ["b/recipes.py", "src/a/recipes.py"],
        "a/recipes.py": ["src/a/recipes.py"],
    }
