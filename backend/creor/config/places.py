"""Recognises the paths that are special without a rule: protected, secret or a dependency."""

import os
import re
import shutil
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from creor.config.draft_places import DraftPlaces
from creor.config.home import Home
from creor.util.git_folders import git_folder_outside
from creor.util.links import real_path
from creor.util.repository import repository_top

WORKTREES = ".creor/worktrees"
# What these protected paths hold runs outside the sandbox or decides what may run.
_PROTECTED = re.compile(
    r"(?:^|/)(?:creor\.jsonc?|\.vscode|[^/]*\.code-workspace|\.mcp\.json"
    r"|\.creor/(?:agents|commands|plugins|rules|skills)"
    r"|\.claude/(?:agents|commands|skills)|\.agents/skills"
    r"|\.git/(?:(?:modules/.+|worktrees/[^/]+)/)?"
    r"(?:hooks|config|config\.worktree|commondir))(?:/|$)",
    re.IGNORECASE,
)
# Each path that `_PROTECTED` adds to its folder ends in one of these names, or in the suffix.
_PROTECTED_NAMES = (
    "creor.json", "creor.jsonc", ".vscode", ".mcp.json", "agents", "commands", "plugins", "rules",
    "skills", "hooks", "config", "config.worktree", "commondir",
)  # fmt: skip
_PROTECTED_SUFFIX = ".code-workspace"
# As a file or a link, each of these names would lead to other hooks and rules.
GATEWAY_NAMES = (".git", ".creor", ".claude", ".agents")
_PROTECTED_AT_ROOT = (
    "creor.json", "creor.jsonc", ".vscode", ".git/hooks", ".git/config", ".mcp.json",
    ".creor/agents", ".creor/plugins", ".creor/rules", ".creor/skills",
    ".creor/commands", ".claude/agents", ".claude/commands", ".claude/skills", ".agents/skills",
)  # fmt: skip
# These paths and the package stores below are relative to the user's home folder.
_CREDENTIALS = (
    ".ssh", ".gnupg", ".aws", ".azure", ".config/gcloud", ".kube", ".oci", ".config/doctl",
    ".docker/config.json", ".terraform.d/credentials.tfrc.json", ".vault-token",
    ".netrc", ".git-credentials", ".config/git/credentials", ".config/gh", ".config/glab-cli",
    ".pypirc", ".cargo/credentials", ".cargo/credentials.toml", ".cache/huggingface/token",
    ".password-store", ".local/share/keyrings", "Library/Keychains",
    ".config/Code", ".config/VSCodium", ".config/code-server", ".cache/creor-dev/profile",
)  # fmt: skip
_PACKAGE_STORES = (".cargo/registry", ".cargo/git", ".rustup/toolchains", "go/pkg/mod")
# This matches `.env`, `prod.env` and `.env.local`, but not templates such as `.env.example`.
_ENV_FILE = re.compile(
    r"(?:\.env|(?:^|/)\.env\.(?!(?:[^/]*\.)?(?:example|sample|template)$)[^/]*)$", re.IGNORECASE
)


def _regex_for_trees(paths: list[Path]) -> re.Pattern[str]:
    """Return an expression that matches each of the paths and everything below them."""
    alternatives = "|".join(re.escape(path.as_posix()) for path in paths)
    if not alternatives:
        alternatives = "(?!)"  # This matches nothing.
    return re.compile(f"(?:{alternatives})(?:/|$)", re.IGNORECASE)


@dataclass(frozen=True)
class SpecialPaths:
    """Classifies paths for one workspace.

    The methods run for each file of a search, so they take plain strings: absolute paths with `/`.
    """

    root: Path
    home: Home
    # If `root` is in a worktree or a draft's clone, this is the original workspace.
    origin: Path | None = None
    draft: DraftPlaces | None = None

    @cached_property
    def clone(self) -> Path | None:
        """Return the top of the copy in which a draft works, if it works in one."""
        return self.draft.top if self.draft and self.origin else None

    @cached_property
    def out_of_reach(self) -> list[Path]:
        """Return credentials and Creor's own folders, except any that holds the workspace."""
        paths = [real_path(Path.home() / name) for name in _CREDENTIALS]
        paths.append(self.home.config)
        if self.home.state != self.home.config:
            paths.append(self.home.state)
        workspace = self.origin or self.root
        return [path for path in paths if not workspace.is_relative_to(path)]

    @property
    def resolved(self) -> tuple[object, ...]:
        """Return what the disk said about links and repositories, which `==` does not compare."""
        return (self.out_of_reach, self._protected_targets, self._repository, self._bare_repository)

    def is_out_of_reach(self, path: str) -> bool:
        if not self._out_of_reach_regex.match(path):
            return False
        if self.clone and f"{path}/".startswith(f"{self.clone.as_posix()}/"):
            return False  # A clone lies in Creor's state.
        is_in_a_skill = (path + "/").startswith(self._own_skills_prefix)
        return not is_in_a_skill and not self.is_in_private_tmp(path)

    @cached_property
    def user_skill_folders(self) -> list[Path]:
        """Return the folders of the user's own skills, whose scripts commands may read and run."""
        return [real_path(folder) for folder in self.home.addon_folders("skills")]

    def is_in_private_tmp(self, path: str) -> bool:
        """Return whether a path is in a folder that sandboxed commands have for temporary files."""
        if sys.platform == "darwin" and "/tmp/" in path:
            # There each such folder lies in the real /tmp, and the state folder links to it.
            links = self.home.place_of("sandbox", self.root).glob("*/tmp")
            return any(Path(path).is_relative_to(real_path(link)) for link in links)
        return bool(self._private_tmp_regex.match(path))

    def with_usual_git_folder(self, path: str) -> str:
        """Write a path in a bare repository, such as `shop.git/hooks`, as if it were in `.git`."""
        if self._bare_repository and (path + "/").startswith(self._bare_repository + "/"):
            is_inside_workspace = (path + "/").startswith(self._root_prefix)
            if not is_inside_workspace:
                return "/.git" + path.removeprefix(self._bare_repository)
        return path

    def is_protected(self, path: str) -> bool:
        """Return whether a path controls what runs. A protected link protects its target too."""
        relative = self.with_usual_git_folder(path).removeprefix(self._root_prefix)
        return bool(_PROTECTED.search(relative) or self._protected_targets_regex.match(path))

    def is_dependency(self, path: str) -> bool:
        """Return whether a path belongs to installed packages or skills, or to a toolchain."""
        return bool(self._dependencies_regex.match(path))

    def may_hold_secrets(self, path: str) -> bool:
        """Return whether a path is a .env file."""
        if ".env" not in path.lower():  # This is much quicker than the regular expression.
            return False
        return bool(_ENV_FILE.search(path)) and not os.path.isdir(path)

    def special_names_among(self, names: Iterable[str]) -> set[str]:
        """Return the names that may make a file special in a folder that is not special itself."""
        special = self._special_names
        return {
            name
            for name in names
            # Beyond ASCII, a regular expression has its own idea of letter case.
            if not name.isascii()
            or (lowered := name.lower()) in special
            or ".env" in lowered
            or lowered.endswith(_PROTECTED_SUFFIX)
        }

    def original_of(self, path: str) -> str | None:
        """Map a path in one of the workspace's worktrees to the same path in the repository.

        A path in a draft's clone is mapped likewise.
        """
        if self.clone:
            relative = path.removeprefix(f"{self.clone.as_posix()}/")
            return None if relative == path else (self._repository / relative).as_posix()
        if not path.startswith(self._worktrees_prefix):
            return None
        _worktree_name, _, relative = path.removeprefix(self._worktrees_prefix).partition("/")
        if not relative:
            return None
        return (self._repository / relative).as_posix()

    @cached_property
    def _worktrees_prefix(self) -> str:
        workspace = self.origin or self.root
        return (workspace / WORKTREES).as_posix() + "/"

    @cached_property
    def _repository(self) -> Path:
        workspace = self.origin or self.root
        return repository_top(workspace) or workspace

    @cached_property
    def _bare_repository(self) -> str | None:
        """Return the repository of which the workspace is a worktree, if that is no `.git`."""
        folder = git_folder_outside(self.root)
        if folder is None or ".git" in folder.parts:
            return None
        return folder.as_posix()

    @cached_property
    def _private_tmp_regex(self) -> re.Pattern[str]:
        scratch_folders = self.home.place_of("sandbox", self.root).as_posix()
        return re.compile(f"{re.escape(scratch_folders)}/[^/]+/tmp(?:/|$)")

    @cached_property
    def _own_skills_prefix(self) -> str:
        return (self.home.config / "skills").as_posix() + "/"

    @cached_property
    def _root_prefix(self) -> str:
        return self.root.as_posix().rstrip("/") + "/"

    @cached_property
    def _out_of_reach_regex(self) -> re.Pattern[str]:
        return _regex_for_trees(self.out_of_reach)

    @cached_property
    def _protected_targets(self) -> list[Path]:
        targets = [real_path(self.root / name) for name in _PROTECTED_AT_ROOT]
        targets += self.user_skill_folders
        return [path for path in targets if not self.root.is_relative_to(path)]

    @cached_property
    def _protected_targets_regex(self) -> re.Pattern[str]:
        return _regex_for_trees(self._protected_targets)

    @cached_property
    def _special_names(self) -> frozenset[str]:
        names = [path.name.lower() for path in [*self.out_of_reach, *self._protected_targets]]
        return frozenset([*names, *_PROTECTED_NAMES, *GATEWAY_NAMES])

    @cached_property
    def _dependencies_regex(self) -> re.Pattern[str]:
        folders = _python_library_folders(self.root)
        folders += [parent / "node_modules" for parent in self.root.parents]
        folders += [real_path(Path.home() / name) for name in _PACKAGE_STORES]
        folders += self.user_skill_folders
        return _regex_for_trees(folders)


def _python_library_folders(root: Path) -> list[Path]:
    """Return the `lib/python3*` folders of virtual environments and of their base interpreters."""
    prefixes = []
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        if value := os.getenv(variable):
            prefixes.append(Path(value))
    prefixes += [root / ".venv", root / "venv"]
    interpreters = [shutil.which("python3"), *(prefix / "bin/python" for prefix in prefixes)]
    prefixes += [
        real_path(interpreter).parent.parent for interpreter in interpreters if interpreter
    ]
    folders = [real_path(folder) for prefix in prefixes for folder in prefix.glob("lib/python3*")]
    # A project decides where its own links lead, so the name is checked again after resolving them.
    return [folder for folder in folders if folder.name.startswith("python3")]
