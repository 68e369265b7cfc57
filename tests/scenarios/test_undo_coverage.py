"""What undo keeps a copy of, and what it says about the rest."""

import json
import os
import resource
import time

import pytest

from support.editor import RICH, Editor
from support.model import runs, writes
from support.pausing import files_of, paused_turn

LARGE = b"\0" * 9 * 2**20


def test_small_ignored_files_come_back_also_from_a_deleted_folder(project):
    project.add({".gitignore": ".env\n*.db\ninstance/\n", ".env": "KEY=1\n"})
    before = project.add({"svc/dev.db": b"\0rows", "instance/local.cfg": "a\n"}).files()
    run = project.turn(runs("rm -r svc instance; echo > .env"))
    assert run.last["left_out"] == []
    project.creor("undo")
    assert project.files() == before


def test_the_tile_does_not_show_the_text_of_a_file_that_may_not_be_read(project):
    project.configure(permissions={"read": {"*.env": "ask"}}).add({".env": "KEY=hidden\n"})
    run = project.turn(runs("mv .env plain.txt"))
    assert "hidden" not in run.stdout


@pytest.mark.parametrize("folder", ["lib", "dist", "node_modules", "__pycache__"])
def test_a_tracked_file_is_covered_whatever_the_ignore_rules_say(project, folder):
    name = f"src/{folder}/deep/kept.txt"
    project.add({".gitignore": f"{folder}/\n", name: "old\n"})
    project.git("init", "-q")
    project.git("add", "-f", ".")
    project.git("commit", "-qm", "first")
    project.add({name: "old\nmine\n"})
    project.turn(runs("true"), runs("git reset -q --hard"))
    project.creor("undo")
    assert (project / name).read_text() == "old\nmine\n"


def test_a_file_is_covered_from_the_moment_that_it_is_tracked(project):
    project.add({".gitignore": "dist/\n", "dist/app.js": "old\n"})
    project.git("init", "-q")
    project.turn(runs("git add -f dist/app.js"), runs("echo new > dist/app.js"))
    project.creor("undo")
    assert (project / "dist/app.js").read_text() == "old\n"


def test_a_folder_named_like_build_output_is_covered_unless_it_is_ignored(project):
    project.add({"build/script.sh": "old\n"}).turn(runs("rm -r build"))
    project.creor("undo")
    assert project.files() == {"build/script.sh": b"old\n"}


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("rm -r svc", ["svc/big.bin", "svc/node_modules/"]),
        ("echo 2 > svc/node_modules/a/lib/index.js", ["svc/node_modules/"]),
        ("echo 2 > dist/app.js", ["dist/"]),
        ("echo more >> svc/big.bin", ["svc/big.bin"]),
        ("rm -rf inner", ["inner/.git"]),
    ],
)
def test_what_cannot_be_restored_is_named_to_everyone(project, command, named):
    project.add({".gitignore": "dist/*\n", "dist/app.js": "1\n", "inner/a": "a\n"})
    project.add({"svc/big.bin": LARGE, "svc/node_modules/a/lib/index.js": "1\n"})
    project.git("init", "-q", cwd="inner")
    run = project.turn(runs(command), flags=["--yolo"])
    assert run.last["left_out"] == named
    assert f"{len(named)} beyond undo" in run.last["summary"]
    report = json.loads(project.creor("undo", "--json").stdout)
    assert report["left_out"] == named
    assert all(name in project.model.told and name in report["notes"][0] for name in named)


def test_caches_are_neither_covered_nor_mentioned(project):
    project.add({".gitignore": "*.o\n", "node_modules/a/index.js": "", "node_modules/.cache/a": ""})
    run = project.turn(runs("mkdir __pycache__; touch __pycache__/a a.o node_modules/.cache/b"))
    assert (run.last["files"], run.last["left_out"]) == ([], [])
    assert "nothing to undo" in project.creor("undo").stderr


def test_a_turn_that_cannot_be_restored_is_not_passed_over(project):
    project.add({"big.bin": LARGE}).turn(writes("good.txt", "good\n"), prompt="feature")
    project.turn(runs("rm big.bin"), prompt="clean up")
    report = project.creor("undo").stdout
    assert "“clean up”" in report and "big.bin (larger than 8 MiB)" in report
    assert project.files() == {"good.txt": b"good\n"}
    assert "“feature”" in project.creor("undo").stdout


@pytest.mark.parametrize("apart", [False, True])
def test_a_backup_stays_where_the_original_cannot_be_restored(project, apart):
    commands = ["gzip -c dev.db > dev.db.gz", "echo > dev.db; echo new > a.txt"]
    project.add({"dev.db": LARGE, "a.txt": "old\n"})
    project.turn(*map(runs, commands if apart else ["; ".join(commands)]), runs("touch later"))
    report = project.creor("undo").stdout
    assert "so they stay: dev.db.gz" in report
    assert project.files().keys() == {"dev.db", "dev.db.gz", "a.txt"}
    assert (project / "a.txt").read_text() == "old\n"


def test_a_large_file_that_was_only_renamed_does_not_hold_back_the_rest(project):
    project.add({"big.bin": LARGE}).turn(runs("mv big.bin other.bin; touch made"))
    assert "big.bin, other.bin" in project.creor("undo").stdout
    assert project.files().keys() == {"other.bin"}


def test_a_small_file_that_became_too_large_can_be_recovered(project):
    project.add({"a.txt": "mine\n"}).turn(runs("head -c 9999999 /dev/zero > a.txt"))
    assert "a.txt (larger than 8 MiB)" in project.creor("undo").stdout
    assert project.creor("recover", "1", "--print").stdout == "mine\n"


def test_an_ignored_file_that_changed_again_does_not_stop_the_undo(project):
    project.add({".gitignore": "*.log\n", "run.log": "1\n", "a.txt": "old\n"})
    project.turn(runs("echo 2 > run.log; echo new > a.txt"))
    project.add({"run.log": "3\n"})
    run = project.creor("undo")
    assert run.code == 0 and "changed again since, so they stay as they are: run.log" in run.stdout
    assert (project.files()["a.txt"], project.files()["run.log"]) == (b"old\n", b"3\n")


def test_the_card_and_the_model_hear_of_partial_cover_before_the_command_runs(project):
    editor = Editor(project.add({"big.bin": LARGE}), RICH)
    editor.chat(runs("rm big.bin"))
    warning = "Undo has no copy of big.bin (larger than 8 MiB)"
    assert warning in editor.answer("allow")["detail"]
    editor.finish()
    assert warning in project.model.told


def test_an_unattended_run_warns_once_and_before_the_commands_output(project):
    run = project.add({"big.bin": LARGE}).turn(runs("echo 1; touch a"), runs("touch b"))
    kinds = [event["type"] for event in run.events if event["type"] in ("notice", "tool_output")]
    assert kinds == ["notice", "tool_output"]
    assert "big.bin" in run.of_type("notice")[0]["text"]


def kill(process):
    os.kill(process.pid, 9)
    process.wait(10)


def test_a_command_during_which_creor_was_killed_is_undone(project):
    project.add({"a": "a\n", "b": "b\n"}).turn(writes("good", "good\n"))
    before = project.files()
    with paused_turn(project, "killed", "rm a; echo new > b; touch c") as process:
        kill(process)
    assert project.creor("undo").stdout.startswith("Undid “killed”: 3 files changed.")
    assert files_of(project) == before


def test_what_the_user_does_after_the_kill_is_not_taken_for_the_commands(project):
    project.add({"a": "a\n", "b": "b\n"})
    with paused_turn(project, "killed", "echo new | tee a b") as process:
        kill(process)
    time.sleep(0.3)
    project.add({"b": "mine\n", "c": "mine\n"})
    assert "b (changed after Creor was killed" in project.creor("undo").stdout
    assert files_of(project) == {"a": b"a\n", "b": b"mine\n", "c": b"mine\n"}
    assert "b, before a command that was cut short" in project.creor("recover").stdout


@pytest.fixture
def full_disk(project):
    """An editor whose Creor can write no file over 1 MiB, and has 6 MB yet to copy."""
    editor = Editor(project.configure(permissions={"bash": "allow"}), RICH)
    editor.chat(runs("echo good > good.txt"))
    editor.finish()
    project.add({f"{number}.bin": os.urandom(300_000) for number in range(20)})
    usual = resource.prlimit(editor.server.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(editor.server.pid, resource.RLIMIT_FSIZE, (2**20, usual[1]))
    editor.free_space = lambda: resource.prlimit(editor.server.pid, resource.RLIMIT_FSIZE, usual)
    return editor


def test_a_full_disk_leaves_no_false_entries(project, full_disk):
    full_disk.chat()
    full_disk.finish()
    before = project.files()
    full_disk.free_space()
    full_disk.chat(runs("rm *.bin"))
    full_disk.finish()
    project.creor("undo")
    assert project.files() == before


def test_a_command_that_ran_without_undo_is_announced_and_still_a_turn(project, full_disk):
    full_disk.chat(runs("rm 1.bin"), prompt="tidy")
    full_disk.finish()
    assert "Undo does not cover this command" in full_disk.events("notice")[0]["text"]
    assert "Undo does not cover this command" in project.model.told
    report = project.creor("undo").stdout
    assert "“tidy”" in report and "A command ran without undo" in report
    assert (project / "good.txt").exists()


def test_a_backup_of_a_file_in_a_build_folder_stays(project):
    project.add({".gitignore": "build/\n", "build/settings": "mine\n"})
    project.turn(runs("touch earlier"), runs("cp build/settings saved; echo > build/settings"))
    project.creor("undo")
    assert project.files().keys() == {".gitignore", "build/settings", "saved"}


def test_what_the_user_deletes_after_the_kill_stays_deleted(project):
    project.add({"a": "a\n", "sub/b": "b\n"})
    with paused_turn(project, "killed", "rm sub/b") as process:
        kill(process)
    time.sleep(0.3)
    (project / "a").unlink()
    assert "a (changed after Creor was killed" in project.creor("undo").stdout
    assert files_of(project) == {"sub/b": b"b\n"}


@pytest.fixture
def unprivileged(project):
    """Root may read and write anything, unless it gives up those rights."""
    if os.geteuid() == 0:
        project.prefix = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
    return project.add({"a.txt": "a\n", "sub/b.txt": "b\n"})


@pytest.mark.parametrize(
    "command",
    [
        "mkdir -p new/deep; touch new/deep/f; chmod -R a-w new",
        "echo more >> sub/b.txt; chmod -R a-w sub",
        "chmod 000 sub",
    ],
)
def test_what_a_command_made_read_only_is_undone(unprivileged, command):
    before = unprivileged.files()
    unprivileged.turn(runs(command), flags=["--yolo"])
    assert (unprivileged.creor("undo").code, unprivileged.files()) == (0, before)
    assert os.stat(unprivileged / "sub").st_mode & 0o700 == 0o700


def test_a_file_that_a_command_made_unreadable_is_named(unprivileged):
    unprivileged.turn(runs("chmod 000 a.txt"), flags=["--yolo"])
    assert "a.txt (not readable)" in unprivileged.creor("undo").stdout
