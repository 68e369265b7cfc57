"""What a command's cards offer: patterns, the network, a way past a block, and a preview."""

import pytest

from support.editor import RICH, Editor
from support.model import reads, runs, uses, writes
from support.project import TOKEN


@pytest.fixture
def editor(project):
    return Editor(project, RICH)


def statuses(editor):
    editor.finish()
    return [end["status"] for end in editor.events("tool_end")]


def fetch(project, **more):
    url = project.model.url
    code = f"import urllib.request as r; print(r.urlopen('{url}').status)"
    return runs(f'python3 -c "{code}"', **more)


def test_a_card_names_the_rule_that_asked(project, editor):
    project.configure(permissions={"bash": {"touch *": "ask"}})
    editor.chat(runs("env touch f"))
    reason = editor.answer("deny")["reason"]
    assert '"touch *": "ask"' in reason and "creor.json" in reason


@pytest.mark.parametrize(("scope", "lasts"), [("session", False), ("project", True)])
def test_always_remembers_the_pattern_that_it_shows(project, editor, scope, lasts):
    editor.chat(runs("touch a"), runs("touch b c"), runs("touch d && rm a"))
    assert editor.answer("always", scope=scope)["remembers"] == ["touch *"]
    assert editor.answer("deny")["remembers"] == ["rm a"]
    assert statuses(editor) == ["ok", "ok", "denied"]
    assert project.creor("explain", "bash", "touch x").stdout.startswith("allow") == lasts
    [grant] = editor.request("creor/grants", session_id=editor.session_id)["grants"]
    assert (grant["text"], grant["scope"]) == ("touch *", scope)
    editor.request("creor/grants", session_id=editor.session_id, revoke=[grant["id"]])
    editor.chat(runs("touch e"))
    assert editor.answer("deny")["command"] == "touch e"


def test_an_edited_command_is_judged_again(project, editor):
    project.add({"f": ""}).configure(permissions={"bash": {"rm *": "deny"}})
    editor.chat(runs("touch g"))
    editor.answer("allow", command="rm f")
    assert statuses(editor) == ["denied"] and (project / "f").exists()


def test_the_first_card_can_give_the_network(project, editor):
    editor.chat(fetch(project, network=True))
    assert editor.answer("allow", network=True)["network"] == "wanted"
    assert (statuses(editor), project.model.told) == (["ok"], "200")


def test_a_blocked_command_stays_blocked_unless_the_user_says(project, editor):
    (project.folder / "shared").mkdir()
    command = runs("echo ran >> count; touch ../shared/f")
    for choice, times in [("deny", 1), ("allow", 3), ("always", 5)]:
        editor.chat(command)
        editor.answer("allow")
        card = editor.answer(choice)
        assert card["kind"] == "blocked" and "shared" in card["reason"]
        editor.finish()
        assert (project / "count").read_text().count("ran") == times
        assert (project / "../shared/f").exists() == (choice != "deny")
    editor.chat(runs("touch ../shared/g"))
    editor.answer("allow")
    assert statuses(editor) == ["ok"] and (project / "../shared/g").exists()


def test_a_blocked_service_is_offered(project, editor):
    editor.chat(fetch(project))
    assert editor.answer("allow")["network"] == "offered"
    assert editor.answer("allow")["remembers"] == [f"localhost:{project.model.server_port}"]
    editor.finish()
    assert project.model.told.startswith("200\n")


def test_no_card_lifts_a_deny(project, editor):
    project.add({"gen/f": ""}).configure(permissions={"edit": {"gen": "deny"}})
    editor.chat(runs("rm gen/f"))
    editor.answer("allow")
    editor.finish()
    assert "the rules or the mode forbid" in project.model.told and (project / "gen/f").exists()


def test_a_protected_path_needs_an_approval_of_its_own(project, editor):
    project.git("init", "-q")
    editor.chat(runs("git config core.pager less"), runs("mkdir .vscode; cp /etc/passwd .vscode/a"))
    editor.answer("allow")
    assert editor.answer("allow")["always"] is None
    editor.answer("allow")
    assert not (editor.card() and (project / ".vscode").exists())
    assert [file["path"] for file in editor.answer("allow")["files"]] == [".vscode/a"]
    editor.finish()
    assert project.git("config", "core.pager") == b"less\n" and (project / ".vscode/a").exists()


def test_a_preview_is_reviewed_by_hunk_and_can_be_undone(project, editor):
    before = {"f": b"old\n" + b"same\n" * 9 + b"old\n", "gone/a": b"a\n"}
    project.add(before)
    editor.chat(runs("sed -i s/old/new/ f; rm -r gone; mkdir d; echo x > d/new; echo said"))
    assert editor.answer("preview")["can_preview"]
    review = editor.card()
    files = {file["path"]: file for file in review["files"]}
    kinds = {name: file["kind"] for name, file in files.items()}
    assert kinds == {"f": "modify", "gone/a": "delete", "d/new": "create"}
    assert project.files() == before and "said" in editor.events("tool_output")[0]["text"]
    hunk = files["f"]["hunks"][1]["id"]
    editor.request("creor/decide", approval_id=review["id"], accept=False, path="f", hunk_id=hunk)
    editor.answer("allow")
    assert statuses(editor) == ["ok"] and "preview" in project.model.told
    assert project.files() == {"f": b"new\n" + b"same\n" * 9 + b"old\n", "d/new": b"x\n"}
    editor.command("creor.undo")
    assert project.files() == before


def test_a_discarded_preview_leaves_nothing(project, editor):
    (project.folder / "extra").mkdir()
    project.configure(sandbox={"network": "allow", "filesystem": {"writable_roots": ["../extra"]}})
    before = project.files()
    editor.chat(runs("touch f ../extra/f ~/.cache/f"), fetch(project))
    editor.answer("preview")
    editor.answer("deny")
    editor.answer("preview")
    assert "changed no file (exit 1)" in editor.answer("deny")["reason"]
    assert statuses(editor) == ["denied"] * 2 and project.files() == before
    assert not list(project.folder.glob("extra/*")) and not (project.home / ".cache/f").exists()


def test_a_secret_turns_a_commit_into_a_question(project, editor):
    project.configure_user(permissions={"bash": "allow"})
    project.add({"settings.py": f'\nTOKEN = "{TOKEN}"\n'}).git("init", "-q")
    commit = runs("git add . && git -c user.name=t -c user.email=t@example.com commit -qm x")
    editor.chat(commit)
    card = editor.answer("deny")
    assert card["kind"] == "secret" and "settings.py:2" in card["detail"]
    assert statuses(editor) == ["denied"] and TOKEN not in f"{card}{project.model.told}"
    editor.chat(commit)
    editor.answer("allow")
    assert statuses(editor) == ["ok"] and project.git("log", "--format=%s") == b"x\n"


def test_external_directory_opens_one_folder(project, editor):
    project.add({"../lib/deep/f": "text", "../other": "text"})
    editor.chat(
        uses("external-directory", path="../lib"),
        reads("../lib/deep/f"),
        writes("../lib/new", "x"),
        reads("../other"),
    )
    editor.answer("allow")
    assert [editor.answer("deny")["kind"] for _ in range(2)] == ["edit", "read"]
    assert statuses(editor) == ["ok", "ok", "denied", "denied"]


def option(card, option_id):
    return next(each["decision"] for each in card["options"] if each["id"] == option_id)


def test_the_first_button_gives_the_network_that_was_asked_for(project):
    editor = Editor(project)
    editor.chat(fetch(project, network=True))
    editor.choose("Allow once")
    editor.finish()
    assert project.model.told == "200"


def test_the_wide_answer_covers_sandboxed_commands_and_nothing_else(project, editor):
    editor.chat(runs("touch a"), runs("rm a"), writes("b", "text"))
    editor.answer(**option(editor.card(), "allow_sandboxed"))
    assert editor.answer("deny")["kind"] == "edit"
    assert statuses(editor) == ["ok", "ok", "denied"]


def test_the_wide_answer_is_not_offered_where_a_rule_would_still_ask(project, editor):
    project.configure(permissions={"bash": {"touch *": "ask"}})
    editor.chat(runs("touch a"))
    assert not editor.answer("deny")["can_allow_sandboxed"]


def test_a_path_is_asked_for_before_the_command_runs(project, editor):
    (project.folder / "shared").mkdir()
    editor.chat(runs("echo ran >> ../shared/count", writable_paths=["../shared"]))
    assert str(project.folder / "shared") in editor.answer("allow")["sandbox"]
    assert statuses(editor) == ["ok"]
    assert (project / "../shared/count").read_text() == "ran\n"


def test_a_run_outside_the_sandbox_is_asked_for_before_the_command_runs(project, editor):
    editor.chat(runs("touch ~/made", unsandboxed=True))
    assert editor.answer("allow")["unsandboxed"]
    assert statuses(editor) == ["ok"]
    assert (project.home / "made").exists()


def test_installing_hooks_asks_once(project, editor):
    project.git("init", "-q")
    project.add({"bin/pre-commit": "#!/bin/sh\necho hook > .git/hooks/pre-commit\n"})
    (project / "bin/pre-commit").chmod(0o755)
    editor.chat(runs("bin/pre-commit install"))
    card = editor.answer("allow")
    assert ".git/hooks" in card["reason"]
    assert card["always"] is None
    assert statuses(editor) == ["ok"]
    assert (project / ".git/hooks/pre-commit").read_text() == "hook\n"


def test_a_card_shows_the_input_and_offers_no_grant(editor):
    editor.chat(runs("python3", input="print(1)"))
    card = editor.answer("deny")
    assert "print(1)" in card["detail"]
    assert card["remembers"] == []
