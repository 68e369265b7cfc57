"""Takes out the guarded paths that a command has made. A mount cannot guard what is not there."""

import asyncio
import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from creor.agent.sandboxing.policy import PolicyBuilder, SandboxPolicy
from creor.agent.state.project import Project
from creor.protocol.base import CreorError
from creor.sandbox.git import Git
from creor.util.ids import new_id
from creor.workspace.index.survey import Guard

# What `git init`, `clone` and `submodule` write. None of it names a program.
_INERT_SETTING = re.compile(
    r"core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode"
    r"|symlinks|worktree|autocrlf)|user\.(name|email)|extensions\.(objectformat|refstorage)"
    r"|remote\..+\.(url|fetch|tagopt)|branch\..+\.(remote|merge)|submodule\..*(url|active)"
    r"|init\.defaultbranch|commit\.gpgsign"
)


@dataclass(frozen=True)
class QuarantinedPath:
    path: Path
    folder: Path  # in Creor's state
    kept_at: Path
    is_denied: bool  # else it is protected, and the user may accept it


async def quarantine_new_paths(
    project: Project,
    policy_builder: PolicyBuilder,
    sandbox_policy: SandboxPolicy,
    is_the_users: Callable[[Path], bool],
) -> list[QuarantinedPath]:
    now = await asyncio.to_thread(policy_builder.guards, sandbox_policy.surveyed)
    folder, held = project.home.state / "held" / new_id(), list[QuarantinedPath]()
    for path, guard in sorted(now.items()):
        before = sandbox_policy.guards.get(path)
        if guard.access not in ("protected", "read-only") or guard == before:
            continue
        if any(path.is_relative_to(each.path) for each in held) or _is_only(path, is_the_users):
            continue
        is_denied = guard.access == "read-only"
        if is_denied or not (
            _is_only(path, sandbox_policy.is_opened) or await _is_inert(project, path)
        ):
            kept_at = folder / project.workspace.display(path).lstrip("/")
            held.append(QuarantinedPath(path, folder, kept_at, is_denied))
    await asyncio.to_thread(_move, held, sandbox_policy)
    return held


def _move(held: list[QuarantinedPath], sandbox_policy: SandboxPolicy) -> None:
    for each in held:
        each.kept_at.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        each.path.parent.chmod(each.path.parent.stat().st_mode | 0o200)
        shutil.move(each.path, each.kept_at)
    for path, guard in sandbox_policy.guards.items():
        if _is_lost_link(path, guard) and not sandbox_policy.is_opened(path):
            with suppress(OSError):
                path.symlink_to(guard.link or "")


def _is_lost_link(path: Path, guard: Guard) -> bool:
    return guard.link is not None and not os.path.lexists(path)


def _is_only(path: Path, test: Callable[[Path], bool]) -> bool:
    """Whether the path passes, or is a folder that holds only what does."""
    if test(path):
        return True
    return (
        path.is_dir() and not path.is_symlink() and all(_is_only(p, test) for p in path.iterdir())
    )


async def _is_inert(project: Project, path: Path) -> bool:
    if path.is_symlink() or ".git" not in path.parts:
        return False
    if path.is_dir():
        return all(name.endswith(".sample") for name in os.listdir(path))
    with suppress(OSError, CreorError):
        if not path.is_file() or path.stat().st_size > 2**16:
            return False
        text = path.read_text(errors="replace").strip()
        if path.name == "commondir":
            return text == "../.." and path.parent.parent.name == "worktrees"
        if path.name == ".git":
            target = (path.parent / text.removeprefix("gitdir:").strip()).resolve()
            return bool(re.search(r"/\.git/(worktrees|modules)/", target.as_posix()))
        settings = await Git(project.root, Path(path.anchor)).settings_in(path)
        return all(map(_INERT_SETTING.fullmatch, settings))
    return False
