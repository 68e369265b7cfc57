"""Reads, compares and changes git's settings by their keys. These functions block."""

import os
import re
import tempfile
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from creor.protocol.base import CreorError
from creor.protocol.changes import Content
from creor.sandbox.git import read_from_git
from creor.util.links import real_path
from creor.workspace.files import disk

MAX_CHANGES = 200
# None of these names a program, another file of settings, or a place that git writes to.
_HARMLESS_KEY = re.compile(
    r"user\.(name|email|useconfigonly)|(author|committer)\.(name|email)"
    r"|branch\..+\.(merge|rebase|description|vscode-merge-base|gh-merge-base)"
    r"|branch\.(autosetupmerge|autosetuprebase|sort)"
    r"|remote\..+\.(fetch|tagopt|prune|prunetags|gh-resolved)|submodule\.(.+\.)?(active|branch)"
    r"|core\.(filemode|ignorecase|precomposeunicode|symlinks|autocrlf|safecrlf|eol|quotepath"
    r"|longpaths|whitespace|abbrev|logallrefupdates)"
    r"|init\.defaultbranch|pull\.(rebase|ff)|push\.(default|autosetupremote|followtags)"
    r"|fetch\.(prune|prunetags)|merge\.(ff|conflictstyle)|rerere\.(enabled|autoupdate)"
    r"|rebase\.(autostash|autosquash|updaterefs)|diff\.(algorithm|renames|colormoved)"
    r"|(advice|color|status|log)\.[^.]+|lfs\.repositoryformatversion"
)
# The value of each of these is the address of a repository.
_ADDRESS_KEY = re.compile(r"remote\..+\.(url|pushurl)|submodule\..+\.url")
# The value of each of these is the name of a remote. git takes an unknown name for an address.
_REMOTE_KEY = re.compile(r"branch\..+\.(remote|pushremote)|remote\.pushdefault")
# Any other scheme, and the form `helper::address`, makes git run a program.
_NETWORK_ADDRESS = re.compile(r"(https?|ssh|git)://[^-].*|\w[\w.@-]*:(?!:|//).*")

GitSettings = dict[str, list[str]]  # A key can have several values.


class SettingChange(NamedTuple):
    key: str
    values: tuple[str, ...]  # This is empty if the key was removed.

    def __str__(self) -> str:
        if not self.values:
            return f"{self.key} is removed"
        return "\n".join(f"{self.key} = {value}" for value in self.values)


def parse_settings(data: bytes, root: Path) -> GitSettings:
    """Have git read the text of a settings file. It follows none of the file's includes."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "config")
        file.write_bytes(data)
        listing = _git_config(root, file, "--list", "-z")
    settings: GitSettings = {}
    for entry in os.fsdecode(listing).split("\0")[:-1]:
        key, has_value, value = entry.partition("\n")
        settings.setdefault(key, []).append(value if has_value else "true")
    return settings


def changed_settings(before: GitSettings, after: GitSettings) -> list[SettingChange]:
    changes = [
        SettingChange(key, tuple(after.get(key, ())))
        for key in before | after
        if before.get(key) != after.get(key)
    ]
    if len(changes) > MAX_CHANGES:
        raise CreorError(f"Over {MAX_CHANGES} settings changed, which is too many to check.")
    return changes


def is_harmless(
    change: SettingChange,
    *,
    before: GitSettings,
    after: GitSettings,
    top: Path,
    writable: Collection[Path],
) -> bool:
    """Tell whether a change cannot make git run anything.

    The repository is at `top`, and commands can write in the folders `writable`.
    """
    if _HARMLESS_KEY.fullmatch(change.key):
        return True
    addresses: list[str] = []
    if _ADDRESS_KEY.fullmatch(change.key):
        # A branch that still names a removed remote would lead git to a folder of that name.
        addresses += change.values or _remotes_in_use(after, with_key=change.key)
    elif _REMOTE_KEY.fullmatch(change.key):
        for name in change.values:
            url_key = f"remote.{name}.url"
            is_users_remote = url_key in before and before[url_key] == after.get(url_key)
            if not is_users_remote:
                addresses += after.get(url_key, [name])
    else:
        return False
    return all(_is_harmless_address(address, top, writable) for address in addresses)


def apply_settings(config: Path, changes: Iterable[SettingChange], root: Path) -> None:
    """Make the changes in a settings file, and keep whatever else it has come to hold.

    The file is written in place. Replacing it, as git does, would drop the mounts that guard it
    from the commands that are still running.
    """
    lock = config.with_name(f"{config.name}.lock")
    try:
        lock.touch(exist_ok=False)
    except FileExistsError:
        raise CreorError(f"Another git process holds {lock}. Try again.") from None
    try:
        content = disk.read_raw(config)
        if content is None or content.kind != "file":
            raise CreorError(f"{config} is no longer a file.")
        disk.put(config, Content(_with_changes(content.data, changes, root)))
    finally:
        lock.unlink(missing_ok=True)


def _with_changes(data: bytes, changes: Iterable[SettingChange], root: Path) -> bytes:
    existing = parse_settings(data, root)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "config")
        file.write_bytes(data)
        for key, values in changes:
            if values:
                _git_config(root, file, "--replace-all", "--", key, values[0])
            elif key in existing:
                _git_config(root, file, "--unset-all", "--", key)
            for value in values[1:]:
                _git_config(root, file, "--add", "--", key, value)
        return file.read_bytes()


def _remotes_in_use(settings: GitSettings, *, with_key: str) -> list[str]:
    """Return the remotes that other settings name, and whose address has this key."""
    names = [name for key in settings if _REMOTE_KEY.fullmatch(key) for name in settings[key]]
    return [name for name in names if with_key == f"remote.{name}.url"]


def _is_harmless_address(address: str, top: Path, writable: Collection[Path]) -> bool:
    """A push to a folder runs that folder's hooks, so commands must not be able to write there."""
    if _NETWORK_ADDRESS.fullmatch(address):
        return True
    path = address.removeprefix("file://")
    if ":" in path or "%" in path or path.startswith("-"):
        return False
    if path == ".":  # A branch that follows another local branch has this as its remote.
        return True
    written = Path(os.path.abspath(top / os.path.expanduser(path)))
    forms = [written, real_path(top / os.path.expanduser(path))]
    return not any(form.is_relative_to(folder) for form in forms for folder in writable)


def _git_config(root: Path, file: Path, *arguments: str) -> bytes:
    return read_from_git(root, Path(file.anchor), "config", "--file", str(file), *arguments)
