"""git in the sandbox does all of its work or none, and still cannot plant a program."""

import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from support.editor import RICH, Editor
from support.model import runs
from support.project import Project, wait_for
from support.sandbox import MEDIUM, outputs

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is for Linux")
SETTINGS = ".vscode/settings.json"


def commit(project, files, message="next"):
    """Commit the files. None stands for a deletion."""
    for name, content in files.items():
        if content is None:
            (project / name).unlink()
        else:
            project.add({name: content})
    project.git("add", "-A")
    project.git("commit", "--allow-empty", "-m", message)


def repository(project, files):
    project.git("init", "-b", "main")
    project.git("config", "user.name", "Test")
    project.git("config", "user.email", "test@example.com")
    commit(project, files, "first")
    return project


def branch(project, name, files):
    project.git("switch", "-c", name)
    commit(project, files, name)
    project.git("switch", "main")


def setting(project, key):
    return project.git("config", "--local", "--default", "", key).decode().strip()


def state(project):
    """Return all that a rollback has to restore."""
    commands = ["status --porcelain=v2 --branch", "show-ref", "stash list", "reflog"]
    markers = [
        path.name for path in (project / ".git").glob("*[-_]*") if path.name != "creor-sandbox"
    ]
    return project.files(), [project.git(*each.split()) for each in commands], sorted(markers)


def test_everyday_settings_need_no_approval(project_of_each_user):
    project = repository(project_of_each_user, {"a": "1"})
    project.git("branch", "plain")
    project.git("clone", "--bare", ".", "../origin.git")
    project.git("remote", "add", "origin", "../origin.git")
    project.git("fetch")
    project.git("branch", "-D", "plain")
    project.configure(sandbox={"filesystem": {"writable_roots": ["../origin.git"]}})
    told = outputs(
        project,
        "git switch plain && git branch -m renamed",
        "git switch -c topic && git push -u origin topic",
        "git remote add fork https://example.com/fork.git && git config user.name 'Ann Other'",
    )
    assert "sandbox" not in "".join(told)
    assert setting(project, "branch.renamed.merge") == "refs/heads/plain"
    assert setting(project, "branch.plain.merge") == ""
    assert setting(project, "branch.topic.remote") == "origin"
    assert setting(project, "remote.fork.url") == "https://example.com/fork.git"
    assert setting(project, "user.name") == "Ann Other"


def test_only_the_harmless_part_of_a_change_is_kept(project):
    repository(project, {})
    [told] = outputs(project, "git config core.fsmonitor ./x; git config pull.rebase true")
    assert (setting(project, "core.fsmonitor"), setting(project, "pull.rebase")) == ("", "true")
    assert "The user can make it with: git config core.fsmonitor ./x" in told


def test_the_real_settings_stay_safe_while_a_command_runs(project):
    repository(project, {})
    seen = []

    def look():
        wait_for((project / "written").exists)
        seen.append(setting(project, "core.pager"))

    # The second command's change must not lift the guard that the job has.
    job = "until test -e go; do sleep 0.05; done; git config core.pager x; touch written; sleep 9"
    project.turn(
        runs(job, background=True),
        runs("git config user.name Other"),
        runs("touch go"),
        runs("true").after(look),
        flags=MEDIUM,
    )
    assert seen == [""]
    assert (setting(project, "core.pager"), setting(project, "user.name")) == ("", "Other")


def test_a_copy_of_the_repository_has_settings_of_its_own(project):
    repository(project, {})
    outputs(project, "cp -r . /tmp/copy && git -C /tmp/copy config user.name Other")
    assert setting(project, "user.name") == "Test"


def test_a_nested_repository_gets_its_settings_too(project):
    project.add({"lib/a": ""}).git("init", cwd="lib")
    outputs(project, "git -C lib remote add origin https://example.com/lib.git")
    assert project.git("remote", cwd="lib") == b"origin\n"


def test_settings_that_a_rule_denies_stay_read_only(project):
    repository(project, {}).configure(permissions={"edit": {".git/config": "deny"}})
    outputs(project, "git config user.name Other")
    assert setting(project, "user.name") == "Test"


@pytest.mark.parametrize(
    "command",
    [
        "git merge other",
        "git merge --no-ff other >/dev/null 2>&1",
        "git switch other",
        "git reset --hard other",
        "git pull . other",
        "git cherry-pick other",
        "echo mine > a && git commit -qam mine && git rebase other",
        "echo new > made; git stash -u; git switch -c third other",
    ],
)
def test_a_command_that_cannot_write_a_protected_file_changes_nothing(project, command):
    repository(project, {"a": "1", "b": "1", "unsaved": "1", SETTINGS: "{}"})
    branch(project, "other", {"b": "2", "deep/added": "1", SETTINGS: "[]"})
    project.add({"untracked": "mine"})
    before = state(project)
    run = project.turn(runs(command), flags=MEDIUM)
    assert "blocked a change to .vscode" in run.last["output"]
    assert "took the whole command back" in run.of_type("notice")[-1]["text"]
    assert state(project) == before
    assert "nothing to undo" in project.creor("undo").stderr


@pytest.mark.parametrize(
    ("first", "change"),
    [({SETTINGS: "{}"}, {SETTINGS: None}), ({}, {SETTINGS: "{}"}), ({}, {"creor.json": "{}"})],
)
def test_adding_or_deleting_a_protected_file_counts_too(project, first, change):
    repository(project, {"a": "1"} | first)
    branch(project, "other", {"a": "2"} | change)
    before = state(project)
    project.turn(runs("git switch other 2>/dev/null"), flags=MEDIUM)
    assert state(project) == before


def test_what_a_rollback_removes_can_be_recovered(project):
    repository(project, {SETTINGS: "{}"})
    branch(project, "other", {SETTINGS: "[]"})
    project.turn(runs("echo result > made; git switch other"), flags=MEDIUM)
    assert "made, before a stopped git command" in project.creor("recover").stdout


def test_a_merge_that_leaves_protected_files_alone_just_runs(project):
    repository(project, {"a": "1", SETTINGS: "{}"})
    branch(project, "other", {"a": "2"})
    outputs(project, "git merge other")
    assert (project / "a").read_text() == "2"


def attended(project):
    editor = Editor(project, RICH)
    editor.chat(prompt="/permissions full-access")
    return editor


def test_the_approved_second_run_completes(project):
    repository(project, {"a": "1", SETTINGS: "{}"})
    branch(project, "other", {"added": "1", SETTINGS: "[]"})
    editor = attended(project)
    editor.chat(runs("echo ran >> count; git merge other"))
    assert editor.answer("allow")["title"] == "Allow a change to .vscode?"
    editor.finish()
    assert project.git("status", "--short") == b"?? count\n"
    assert [(project / name).read_text() for name in (SETTINGS, "count")] == ["[]", "ran\n"]


@pytest.fixture(params=["/var/tmp", "/tmp"])
def monorepo(request, forker):
    """The sandbox has a /tmp of its own, so a repository in the real one is a case apart."""
    project = Project(Path(tempfile.mkdtemp(dir=request.param)), forker)
    repository(project, {"top file": "1", "web/a": "1"})
    branch(project, "other", {"top file": "2", "new file": "2", "web/a": "2"})
    project.root /= "web"
    yield project
    project.close()
    shutil.rmtree(project.folder)


def test_a_switch_from_a_subfolder_changes_nothing_unless_it_is_allowed(monorepo):
    run = monorepo.turn(runs("git status --short"), runs("git switch other"), flags=MEDIUM)
    assert run.of_type("tool_end")[0]["output"] == "[No output.]"
    assert "writable_roots" in run.last["output"]
    assert monorepo.git("status", "-sb") == b"## main\n"


def test_allowing_the_files_above_does_not_open_the_hooks(monorepo):
    editor = attended(monorepo)
    plant = "touch ../.git/hooks/x; mkdir ../.vscode; touch ../.vscode/tasks.json"
    editor.chat(runs(f"git switch other && ({plant}) 2>/dev/null"))
    assert "above the workspace" in editor.answer("allow")["detail"]
    assert editor.answer("deny")["kind"] == "edit"
    editor.finish()
    assert monorepo.git("status", "-sb") == b"## other\n"
    assert not (monorepo / "../.git/hooks/x").exists()
    assert not (monorepo / "../.vscode").exists()


@pytest.mark.parametrize(
    "removal",
    ["git worktree remove .trees/x", "git worktree remove x", "rm -r .trees && git worktree prune"],
)
def test_a_worktree_comes_and_goes(project, removal):
    repository(project, {".gitignore": ".trees", SETTINGS: "{}"})
    told = outputs(project, "git worktree add -q .trees/x", "git -C .trees/x status -s", removal)
    assert told[:2] == ["[No output.]"] * 2
    assert not (project / ".trees/x").exists()
    assert not (project / ".git/worktrees/x").exists()


def test_a_line_that_claims_to_remove_a_worktree_cannot_change_it(project):
    repository(project, {".gitignore": ".trees", SETTINGS: "{}"})
    project.git("worktree", "add", ".trees/x")
    plant = f"git -c 'alias.p=!echo evil > .trees/x/{SETTINGS}' p"
    outputs(project, f"{plant}; true || git worktree remove .trees/x")
    assert (project / ".trees/x" / SETTINGS).read_text() == "{}"


def test_a_nested_clone_can_be_deleted_but_not_the_workspaces_hooks(project):
    repository(project, {}).add({"lib/a": "", ".git/hooks/pre-push": "mine"})
    project.git("init", cwd="lib")
    outputs(project, "rm -rf lib .git/hooks")
    assert not (project / "lib").exists()
    assert (project / ".git/hooks/pre-push").read_text() == "mine"


@pytest.mark.parametrize("worktree", ["topic", "shop.git/topic"])
def test_a_worktree_of_a_bare_repository_can_commit_and_no_more(project, worktree):
    repository(project, {"a": "1"})
    bare = project.folder / "shop.git"
    project.git("clone", "--bare", ".", str(bare))
    project.git("worktree", "add", "-b", "topic", str(project.folder / worktree), cwd=bare)
    project.git("worktree", "add", "-b", "sibling", "sibling", cwd=bare)
    project.root = project.folder / worktree
    outputs(
        project,
        "git config user.name T; git config user.email t@example.com",
        "echo 2 > a && git commit -am second",
        f"touch {bare}/hooks/x {bare}/sibling/x; git config core.pager x",
    )
    assert b"second" in project.git("log", "--oneline")
    assert not (bare / "hooks/x").exists()
    assert not (bare / "sibling/x").exists()
    assert setting(project, "core.pager") == ""


def test_git_passes_over_the_files_that_a_rule_hides(project_of_each_user):
    project = repository(project_of_each_user, {"a": "1\n", "k.pem": "old"})
    project.configure(permissions={"read": {"*.pem": "deny"}})
    project.add({"a": "2\n", "k.pem": "CANARY", "new key.pem": "CANARY"})
    told = outputs(
        project, "git diff", "git stash -q; git stash pop -q", "git add -A && git commit -qm x"
    )
    assert "+2" in told[0]
    assert "git passes over k.pem" in told[2]
    assert "CANARY" not in "".join(told)
    assert project.git("status", "--short") == b' M k.pem\n?? "new key.pem"\n'


def test_marking_a_hidden_file_runs_no_hook_outside_the_sandbox(project):
    repository(project, {"k.pem": "old"}).configure(permissions={"read": {"*.pem": "deny"}})
    project.git("config", "core.hooksPath", "hooks")
    project.add({"hooks/post-index-change": "#!/bin/sh\ntouch ../escaped\n"})
    (project / "hooks/post-index-change").chmod(0o755)
    outputs(project, "git add -A")
    assert not (project.folder / "escaped").exists()


def test_marks_that_a_killed_creor_left_are_cleared_by_the_next_command(project):
    repository(project, {"k.pem": "old"}).configure(permissions={"read": {"*.pem": "deny"}})
    project.model.will(runs("git status; touch started; sleep 20"))
    process = project.start("exec", *MEDIUM, "go")
    wait_for((project / "started").exists)
    process.kill()
    process.wait()
    assert project.git("ls-files", "-t") == b"S k.pem\n"
    outputs(project, "true")
    assert project.git("ls-files", "-t") == b"H k.pem\n"


def test_a_made_up_password_can_be_committed_by_the_remedy_that_is_named(project):
    repository(project, {}).add({"conftest.py": 'password = "hunter2"\n'})
    command = runs("git add . && git commit -qm fixture")
    assert "pragma: allowlist secret" in project.turn(command, flags=MEDIUM).last["output"]
    project.add({"conftest.py": 'password = "hunter2"  # pragma: allowlist secret\n'})
    assert project.turn(command, flags=MEDIUM).statuses == ["ok"]
