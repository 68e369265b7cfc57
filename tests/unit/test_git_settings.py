from pathlib import Path

import pytest

from creor.workspace.git.settings import SettingChange, apply_settings, is_harmless

TOP = Path("/nowhere/project")


def is_kept(key, value):
    before = {"remote.origin.url": ["./the-users-own.git"]}
    after = before | {key: [value]}
    change = SettingChange(key, (value,))
    return is_harmless(change, before=before, after=after, top=TOP, writable=[TOP])


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("user.name", "Ann"),
        ("branch.feature/a.b.merge", "refs/heads/main"),
        ("branch.main.remote", "origin"),
        ("branch.main.remote", "."),
        ("remote.fork.url", "git@example.com:ann/shop.git"),
        ("remote.fork.url", "https://example.com/shop.git"),
        ("remote.fork.url", "../fork.git"),
    ],
)
def test_an_everyday_setting_is_kept(key, value):
    assert is_kept(key, value)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("core.hookspath", ".husky"),
        ("core.worktree", "/"),
        ("alias.st", "status"),
        ("include.path", "../more"),
        ("filter.x.clean", "cat"),
        ("remote.origin.uploadpack", "x"),
        ("submodule.x.update", "!x"),
        ("remote.fork.url", "ext::sh -c x"),
        ("remote.fork.url", "helper://x"),
        ("remote.fork.url", "ssh://-oProxyCommand=x/a"),
        ("remote.fork.url", "planted.git"),
        ("remote.fork.pushurl", "file:///nowhere/project/planted.git"),
        ("branch.main.remote", "planted"),
    ],
)
def test_a_setting_that_could_run_a_program_is_not(key, value):
    assert not is_kept(key, value)


@pytest.mark.parametrize(("after", "is_kept"), [({}, True), ({"branch.a.remote": ["up"]}, False)])
def test_a_remote_may_go_unless_a_branch_would_then_follow_a_folder(after, is_kept):
    before = after | {"remote.up.url": ["https://example.com/shop.git"]}
    removal = SettingChange("remote.up.url", ())
    assert is_harmless(removal, before=before, after=after, top=TOP, writable=[TOP]) == is_kept


def test_a_change_keeps_comments_other_settings_and_the_file_itself(tmp_path):
    config = tmp_path / "config"
    config.write_text('# mine\n[user]\n\tname = Old\n[branch "a"]\n\tremote = origin\n')
    inode = config.stat().st_ino
    changes = [SettingChange("user.email", ("-a\n[core]",)), SettingChange("branch.a.remote", ())]
    apply_settings(config, changes, TOP)
    assert config.read_text() == "# mine\n[user]\n\tname = Old\n\temail = -a\\n[core]\n"
    assert config.stat().st_ino == inode
