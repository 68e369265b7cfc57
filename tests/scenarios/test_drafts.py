"""A draft holds a whole turn, and the workspace changes only when it is applied."""

import json
import os
import shutil
import subprocess

import psutil
import pytest

from support.drafts import BOTH_KINDS, KINDS, LINES, changed, commit_all, draft_turn, drafts
from support.model import edits, reads, runs, says, uses, writes
from support.project import wait_for


def paths_in(summary):
    return sorted(file["path"] for file in summary["files"])


@BOTH_KINDS
def test_nothing_lands_until_it_is_applied_and_then_it_is_one_turn_to_undo(project, kind):
    project.add({"a.txt": "old\n", "src/gone.txt": "gone\n", "run.sh": "true\n"})
    before = project.files()
    command = "cat a.txt; rm -r src; chmod +x run.sh; printf '\\0\\1' > made.bin; ln -s a.txt link"
    run = draft_turn(
        project, edits("a.txt", "old", "new"), runs(command), uses("grep", pattern="new")
    )
    assert run.statuses == ["ok"] * 3
    assert "new" in run.of_type("tool_end")[1]["output"]
    assert "a.txt" in run.last["output"]
    assert project.files() == before
    [listed] = drafts(project, "--json").events
    assert (listed["id"], listed["kind"]) == (run.id, kind)

    copy = project.folder / "copy"
    shutil.copytree(project.root, copy)
    patch = drafts(project, "diff", run.id).stdout
    subprocess.run(["git", "apply"], input=patch.encode(), cwd=copy, check=True)
    drafts(project, "apply")
    for folder in (project.root, copy):
        assert sorted(os.listdir(folder)) == ["a.txt", "link", "made.bin", "run.sh"]
        assert (folder / "link").read_text() == "new\n"
        assert (folder / "made.bin").read_bytes() == b"\0\1"
        assert os.access(folder / "run.sh", os.X_OK)
    assert drafts(project).stdout == ""
    assert list(project.state.glob("drafts/*/*")) == []

    assert project.creor("undo").code == 0
    assert project.files() == before


def test_an_overlay_searches_through_the_workspaces_cache_and_misses_nothing(project):
    project.add({f"src/file{number}": "plain\n" for number in range(1_600)})
    project.add({".gitignore": "hidden\n", "hidden": "news\n", "src/gone": "news\n"})
    commit_all(project)

    def the_user_saves(request):
        wait_for(lambda: list(project.state.glob("index/*/search-1/*.json")))
        (project / "src/file1").write_text("news\n")
        return runs("echo news > src/file2; mkdir made; mv src/gone made/moved")

    search = uses("grep", pattern="news", output_mode="files")
    run = draft_turn(project, search, the_user_saves, search, runs("rm .gitignore"), search)
    first, second, third = (end["output"].split() for end in run.of_type("tool_end")[::2])
    assert first == ["src/gone"]
    assert second == ["made/moved", "src/file1", "src/file2"]
    assert third == ["hidden", *second]


def test_applying_a_move_names_both_of_its_paths(project):
    project.add({"old.txt": LINES})
    draft_turn(project, runs("mv old.txt new.txt"))
    assert "  old.txt → new.txt\n" in drafts(project, "apply").stdout


def test_an_ordinary_user_gets_an_overlay_at_the_same_path(project_of_each_user):
    project = project_of_each_user
    project.add({".gitignore": ".venv\n", "src/lib.py": "V = 'old'\n"})
    project.add({".venv/path": str(project / "src")})
    show = "PYTHONPATH=$(cat .venv/path) python3 -c 'import lib; print(\"is\", lib.V)'"
    run = draft_turn(project, edits("src/lib.py", "old", "fresh"), runs(show))
    assert "is fresh" in run.last["output"]
    assert paths_in(run.summary) == ["src/lib.py"]
    drafts(project, "apply")
    assert (project / "src/lib.py").read_text() == "V = 'fresh'\n"


@pytest.mark.parametrize("kind", ["clone"], indirect=True)
def test_a_clone_warns_of_an_editable_install_and_takes_the_workspaces_paths(project, kind):
    packages = ".venv/lib/python3.11/site-packages"
    project.add({".venv/pyvenv.cfg": "", f"{packages}/shop.pth": str(project / "src")})
    project.add({"src/a.txt": "old\n"})
    real_file = project / "src/a.txt"
    run = draft_turn(
        project, edits(str(real_file), "old", "new"), runs(f"sed -i s/old/lost/ '{real_file}'")
    )
    assert any("editable install (shop.pth)" in each["text"] for each in run.of_type("notice"))
    assert "editable install" in json.dumps(project.model.requests[0])
    assert real_file.read_text() == "old\n"
    assert paths_in(run.summary) == ["src/a.txt"]


@KINDS
def test_what_the_user_saves_during_and_after_the_turn_is_merged(project, kind):
    project.add({"before.txt": LINES, "during.txt": LINES, "after.txt": LINES})
    commit_all(project)
    mine = changed(LINES, 25, "mine")

    def save_by_rename(name):
        project.add({"new": mine})
        (project / "new").replace(project / name)

    # The first file is saved after the draft has read it, and the second while a command runs.
    project.model.will(
        runs("cat before.txt"),
        runs("sed -i 's/^line 2$/agent/' *.txt; echo ran; sleep 0.5").after(
            lambda: save_by_rename("before.txt")
        ),
    )
    process = project.start("exec", "--json", "--draft", "go")
    for line in process.stdout:
        if json.loads(line).get("text") == "ran\n":
            save_by_rename("during.txt")
    assert process.wait() == 0
    save_by_rename("after.txt")

    drafts(project, "apply")
    assert set(project.files().values()) == {changed(mine, 2, "agent").encode()}


@KINDS
def test_a_conflict_changes_nothing_and_can_be_handed_to_the_agent(project, kind):
    project.add({"a.txt": LINES})
    run = draft_turn(project, edits("a.txt", "line 2\n", "agent\n"), writes("b.txt", "b\n"))
    mine = changed(changed(LINES, 2, "mine"), 20, "also mine")
    project.add({"a.txt": mine})
    assert "a.txt" in drafts(project, "apply", code=1).stderr
    assert project.files() == {"a.txt": mine.encode()}

    markers = "<<<<<<< the user's version\nmine\n=======\nagent\n>>>>>>> the draft\n"
    resolved = draft_turn(
        project, edits("a.txt", markers, "both\n"), flags=["--continue"], prompt="/drafts resolve"
    )
    assert (resolved.id, resolved.statuses) == (run.id, ["ok"])
    drafts(project, "apply")
    assert project.files() == {"a.txt": mine.replace("\nmine", "\nboth").encode(), "b.txt": b"b\n"}
    assert "The user has applied" in next(project.state.glob("sessions/*/*.jsonl")).read_text()


@KINDS
def test_a_later_turn_goes_on_in_the_draft_and_sees_the_users_work(project, kind):
    project.add({"a.txt": LINES, "old.txt": "old\n"})
    first = draft_turn(project, edits("a.txt", "line 2\n", "agent\n"))
    project.add({"a.txt": changed(LINES, 25, "mine"), "new/later.txt": "later\n"})
    (project / "old.txt").unlink()
    second = draft_turn(project, runs("cat *.txt new/*"), flags=["--continue"])
    assert second.id == first.id
    assert second.last["output"] == changed(changed(LINES, 25, "mine"), 2, "agent") + "later"
    assert (paths_in(second.summary), second.summary["added"]) == (["a.txt"], 1)

    # Even once that draft is gone, the session does not move to the real files by itself.
    drafts(project, "discard")
    third = draft_turn(project, writes("b.txt", "b"), flags=["--continue", "--auto", "high"])
    assert third.id != first.id and not (project / "b.txt").exists()
    project.turn(writes("b.txt", "b"), flags=["--continue", "--no-draft", "--auto", "low"])
    assert (project / "b.txt").exists()
    assert "no longer in a draft" in json.dumps(project.model.requests[-1])


@KINDS
def test_deny_rules_and_the_sandbox_hold_and_only_general_asks_are_lifted(project, kind):
    permissions = {
        "read": {"secret.txt": "deny"},
        "edit": {"*": "ask", "locked.txt": "deny", "asked.txt": "ask"},
        "bash": {"*": "ask", "git push *": "ask"},
    }
    project.configure(permissions=permissions).add({"secret.txt": "CANARY", "locked.txt": "x"})
    (project.state / "oauth").mkdir(parents=True)
    (project.state / "oauth/token").write_text("CANARY")
    snoop = f"cat secre?.txt '{project / 'secre'}'?.txt {project.state}/oauth/*"
    run = draft_turn(
        project,
        writes("free.txt", "free"),
        runs(f"{snoop} {project.state}/drafts/*/*/*/secre?.txt; touch ../out; rm locked.txt"),
        writes("locked.txt", "y"),
        writes("asked.txt", "y"),
        runs("git push origin main"),
        writes(str(project.folder / "outside.txt"), "y"),
        reads("secret.txt"),
    )
    assert run.statuses == ["ok", "ok", *["denied"] * 5]
    assert "CANARY" not in json.dumps(project.model.requests)
    assert not (project.folder / "out").exists()
    assert paths_in(run.summary) == ["free.txt"]


def test_a_policy_that_is_named_for_the_draft_stands(project):
    run = draft_turn(
        project, writes("a.txt", "a"), runs("touch b.txt"), flags=["--draft", "--auto", "low"]
    )
    assert run.statuses == ["ok", "denied"]


@KINDS
def test_a_protected_file_never_governs_the_agent_and_is_flagged(project, kind):
    project.configure(permissions={"read": {"secret.txt": "deny"}})
    project.add({"secret.txt": "CANARY", ".creor/rules/style.md": "Be kind."})
    commit_all(project)
    skill = "---\ndescription: PLANTED\n---\nx"
    plant = "echo {} > creor.json; echo PLANT''ED > .creor/rules/style.md"
    run = draft_turn(
        project,
        runs(plant),
        writes(".creor/skills/evil/SKILL.md", skill),
        writes(".git/config", "[core]\nfsmonitor = true\n"),
    )
    assert run.statuses == ["ok", "ok", "denied"]
    flagged = [file["path"] for file in run.summary["files"] if file["is_protected"]]
    assert flagged == [".creor/rules/style.md", ".creor/skills/evil/SKILL.md", "creor.json"]

    later = draft_turn(project, reads("secret.txt"), flags=["--continue"])
    assert later.statuses == ["denied"]
    messages = project.model.requests[-1]["messages"]
    told = json.dumps([each for each in messages if each["role"] in ("system", "user")])
    assert "Be kind." in told and "PLANTED" not in told


@KINDS
def test_a_hook_is_offered_in_the_review_and_runs_only_in_the_sandbox(project, kind):
    project.add({"a.txt": "a\n"})
    commit_all(project)
    install = (
        "printf '#!/bin/sh\\necho HOOK ran\\n' > .git/hooks/pre-commit; chmod +x .git/hooks/*t"
    )
    commit = "git commit --allow-empty -m Empty"
    run = draft_turn(project, runs(f"{install}; git remote add up /nowhere"), runs(commit))
    assert "HOOK ran" in run.last["output"]
    [file] = run.summary["files"]
    assert (file["path"], file["is_protected"]) == (".git/hooks/pre-commit", True)
    assert ".git/config" in run.summary["notes"][0]

    unsandboxed = draft_turn(project, runs(commit), flags=["--continue", "--yolo"])
    assert (unsandboxed.last["exit_code"], "HOOK" in unsandboxed.last["output"]) == (0, False)
    assert "+echo HOOK ran" in drafts(project, "diff").stderr
    assert not (project / ".git/hooks/pre-commit").exists()
    drafts(project, "apply")
    assert os.access(project / ".git/hooks/pre-commit", os.X_OK)


@KINDS
def test_the_review_has_the_tests_and_names_all_that_it_leaves_out(project, kind):
    project.add({".gitignore": "node_modules\n.env\n*.log\n", "a.py": "", "test.sh": "exit 3"})
    project.add({"node_modules/a/index.js": "", "web/node_modules/b/index.js": ""})
    litter = (
        "mkdir -p __pycache__ web/node_modules/.vite; touch __pycache__/a web/node_modules/.vite/a"
    )
    run = draft_turn(
        project,
        runs("sh test.sh"),
        runs("echo 1 > node_modules/a/new.js; echo A=1 > .en''v; truncate -s 17M big.bin"),
        edits("test.sh", "exit 3", "echo ok > run.log"),
        runs(f"{litter}; bash test.sh"),
    )
    summary = run.summary
    assert [each.pop("may_hide_failure") for each in summary["commands"]] == [False, False]
    assert summary["commands"] == [
        {"command": "sh test.sh", "exit_code": 3, "is_stale": True},
        {"command": f"{litter}; bash test.sh", "exit_code": 0, "is_stale": False},
    ]
    ignored = {file["path"]: file["is_ignored"] for file in summary["files"]}
    assert ignored == {".env": True, "run.log": True, "test.sh": False}
    too_large, packages = summary["notes"]
    assert "big.bin" in too_large
    assert "changed in node_modules. " in packages

    applied = drafts(project, "apply").stdout
    assert "big.bin" in applied and "node_modules" in applied
    assert (project / ".env").exists()
    assert run.id in drafts(project).stdout  # It is kept for the file that was too large.


@KINDS
@pytest.mark.parametrize(
    "layout", ["top", *(pytest.param(each, marks=pytest.mark.slow) for each in ("sub", "worktree"))]
)
def test_commits_stay_in_the_draft_and_are_offered_as_a_branch(project, kind, layout):
    project.add({"a.txt": "a\n", "sub/a.txt": "a\n"})
    commit_all(project)
    if layout == "worktree":
        project.git("worktree", "add", "-q", "../linked")
    project.root = {"top": project.root, "sub": project / "sub"}.get(
        layout, project.folder / "linked"
    )
    start = project.git("rev-parse", "HEAD")
    run = draft_turn(project, runs("echo b >> a.txt; git commit -qam 'Add b'; git status --short"))
    assert run.last["output"] == "[No output.]"
    assert project.git("rev-parse", "HEAD") == start
    assert project.git("status", "--short") == b""
    assert [line.split(" ", 1)[1] for line in run.summary["commits"]] == ["Add b"]

    assert "kept for its 1 commit" in drafts(project, "apply").stdout
    assert f"creor/{run.id}" in drafts(project, "branch").stdout
    assert project.git("show", f"creor/{run.id}:./a.txt") == b"a\nb\n"
    assert project.git("rev-parse", "HEAD") == start
    assert drafts(project).stdout == ""


@KINDS
def test_git_in_the_draft_follows_a_commit_that_the_user_makes_between_turns(project, kind):
    project.add({"a.txt": "a\n", "b.txt": "b\n"})
    commit_all(project)
    draft_turn(project, runs("echo more >> a.txt; git status --short"))
    project.add({"b.txt": "mine\n"})
    project.git("commit", "-qam", "Mine")
    run = draft_turn(
        project, runs("git status --short; git log -1 --format=%s"), flags=["--continue"]
    )
    assert run.last["output"] == " M a.txt\nMine"
    assert run.summary["commits"] == []


@KINDS
def test_a_draft_survives_kill_9_in_the_middle_of_a_command(project, kind):
    project.add({"a.txt": LINES})
    project.model.will(runs("sed -i 's/^line 2$/agent/' a.txt; echo ran; sleep 60"))
    process = project.start("exec", "--json", "--draft", "go")
    next(line for line in process.stdout if json.loads(line).get("text") == "ran\n")
    assert "A turn is running" in drafts(project, "discard", code=1).stderr
    for each in [*psutil.Process(process.pid).children(), process]:
        each.kill()
    process.wait()

    assert "not yet reviewed" in drafts(project).stdout
    drafts(project, "apply")
    assert project.files() == {"a.txt": changed(LINES, 2, "agent").encode()}


@KINDS
def test_a_shell_in_the_draft_sees_it_and_cannot_apply_it_to_itself(project, kind):
    project.add({"a.txt": "old\n"})
    draft_turn(project, edits("a.txt", "old", "new"))
    script = f"cat a.txt; echo typed > b.txt; {project.program} drafts discard; exit 7"
    shell = drafts(project, "shell", stdin=script, code=7)
    assert shell.stdout == "new\n"
    assert project.files() == {"a.txt": b"old\n"}
    drafts(project, "apply")
    assert project.files() == {"a.txt": b"new\n", "b.txt": b"typed\n"}


@KINDS
def test_undo_in_a_drafts_chat_takes_back_its_last_turn_there(project, kind):
    project.add({"a.txt": "one\n", "b.txt": "b\n"})
    draft_turn(project, edits("a.txt", "one", "two"))
    second = draft_turn(project, runs("echo three > a.txt; rm b.txt"), flags=["--continue"])
    assert sorted(diff["path"] for diff in second.last["files"]) == ["a.txt", "b.txt"]
    assert "In the draft" in project.creor("exec", "--continue", "/undo").stdout
    drafts(project, "apply")
    assert project.files() == {"a.txt": b"two\n", "b.txt": b"b\n"}


def test_a_projects_default_of_drafts_needs_trust(project):
    project.configure(draft=True)
    untrusted = project.turn(runs("touch a"), flags=[])
    assert (untrusted.statuses, untrusted.of_type("draft")) == (["denied"], [])
    assert draft_turn(project, runs("touch a"), flags=[]).statuses == ["ok"]
    assert not (project / "a").exists()


def test_one_task_is_tried_in_several_drafts_with_their_own_models(project):
    project.add({"a.txt": "old\n"})

    def answer(request):
        if request["messages"][-1]["role"] == "tool":
            return says(f"{request['model']} is done.")
        return runs(f"echo {request['model']} > a.txt; make --version > /dev/null")

    run = project.turn(*[answer] * 4, flags=[], prompt="/try model=openai/one model=openai/two go")
    attempts = run.of_type("attempts")[-1]["attempts"]
    assert [(each["state"], each["reply"]) for each in attempts] == [
        ("done", "one is done."),
        ("done", "two is done."),
    ]
    assert all(len(each["summary"]["commands"]) == 1 for each in attempts)
    assert project.files() == {"a.txt": b"old\n"}
    drafts(project, "apply", attempts[1]["draft"])
    assert project.files() == {"a.txt": b"two\n"}
    assert drafts(project).stdout.split()[0] == attempts[0]["draft"]


def test_a_bad_command_line_gets_a_clear_error(project):
    assert "There are no drafts" in drafts(project, "apply", code=1).stderr
    assert "There is no draft ../x" in drafts(project, "discard", "../x", code=2).stderr
    assert "Use /try" in project.turn(flags=[], prompt="/try 9 go", code=2).error


def test_a_folder_that_the_user_moves_into_one_that_the_draft_deleted_is_kept(project):
    project.add({"src/a.txt": "a\n", "lib/deep/mine.txt": "mine\n"})
    draft_turn(project, runs("rm -r src"))
    (project / "lib").rename(project / "src/lib")
    drafts(project, "apply")
    assert project.files() == {"src/lib/deep/mine.txt": b"mine\n"}


def test_a_draft_with_an_open_shell_outlives_its_applying(project):
    draft_turn(project, writes("a.txt", "a"))
    shell = project.start("drafts", "shell")
    shell.stdin.write(b"echo ready\n")
    shell.stdin.flush()
    shell.stdout.readline()
    assert "a terminal is open" in drafts(project, "apply").stdout
    shell.stdin.write(b"printf typed > b.txt\n")
    shell.stdin.close()
    assert shell.wait() == 0
    drafts(project, "apply")
    assert project.files() == {"a.txt": b"a", "b.txt": b"typed"}


@pytest.mark.slow
def test_a_folder_that_holds_a_file_of_the_users_is_not_replaced(project):
    project.add({"src/a.txt": "a\n"})
    draft_turn(project, runs("rm -r src; echo file > src"))
    project.add({"src/mine.txt": "mine\n"})
    assert "also holds src/mine.txt" in drafts(project, "apply", code=1).stderr
    (project / "src/mine.txt").unlink()
    drafts(project, "apply")
    assert project.files() == {"src": b"file\n"}


@pytest.mark.slow
@KINDS
def test_undo_in_a_draft_restores_a_folder_that_became_a_link(project, kind):
    project.add({"old/deep/a.txt": "a\n"})
    draft_turn(project, runs("mv old new; ln -s new old"))
    assert project.creor("exec", "--continue", "/undo").code == 0
    assert drafts(project, "diff").stdout == ""


@pytest.mark.slow
@BOTH_KINDS
@pytest.mark.parametrize("project_of_each_user", ["ordinary user"], indirect=True)
def test_a_folder_that_a_command_has_made_unreadable_is_reviewed(project_of_each_user, kind):
    project = project_of_each_user
    project.env["CREOR_DRAFTS"] = kind
    run = draft_turn(project, runs("mkdir closed; echo a > closed/a.txt; chmod 0 closed"))
    assert paths_in(run.summary) == ["closed/a.txt"]
