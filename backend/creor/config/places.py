"""The paths that need no rule to be special: protected ones, credentials and dependencies."""

import os
import re
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from creor.config.home import Home
from creor.util.links import real
from creor.util.repository import repository_top

WORKTREES = ".creor/worktrees"
# What they hold runs, or decides what may run, outside the sandbox.
_PROTECTED = re.compile(
    r"(?:^|/)(?:creor\.jsonc?|\.vscode|[^/]*\.code-workspace"
    r"|\.creor/(?:agents|plugins|rules|skills)"
    r"|\.git/(?:(?:modules/.+|worktrees/[^/]+)/)?"
    r"(?:hooks|config|config\.worktree|commondir))(?:/|$)",
    re.IGNORECASE,
)
_PROTECTED_AT_ROOT = (
    "creor.json", "creor.jsonc", ".vscode", ".git/hooks", ".git/config",
    ".creor/agents", ".creor/plugins", ".creor/rules", ".creor/skills",
)  # fmt: skip
_CREDENTIALS = (
    ".ssh", ".gnupg", ".aws", ".azure", ".config/gcloud", ".kube", ".oci", ".config/doctl",
    ".docker/config.json", ".terraform.d/credentials.tfrc.json", ".vault-token",
    ".netrc", ".git-credentials", ".config/git/credentials", ".config/gh", ".config/glab-cli",
    ".pypirc", ".cargo/credentials", ".cargo/credentials.toml", ".cache/huggingface/token",
    ".password-store", ".local/share/keyrings", "Library/Keychains",
    ".config/Code", ".config/VSCodium", ".config/code-server", ".cache/creor-dev/profile",
)  # fmt: skip
_PACKAGE_STORES = (".cargo/registry", ".cargo/git", ".rustup/toolchains", "go/pkg/mod")
_ENV_FILE = re.compile(
    r"(?:\.env|(?:^|/)\.env\.(?!(?:[^/]*\.)?(?:example|sample|template)$)[^/]*)$", re.IGNORECASE
)


def _below_any(folders: list[Path]) -> re.Pattern[str]:
    choices = "|".join(re.escape(folder.as_posix()) for folder in folders) or "(?!)"
    return re.compile(f"(?:{choices})(?:/|$)", re.IGNORECASE)


@dataclass(frozen=True)
class Places:
    """Its tests take an absolute path with `/`. They run on each file of a search."""

    root: Path
    home: Home
    origin: Path | None = None  # the workspace, where `root` is in a worktree of it

    @cached_property
    def out_of_reach(self) -> list[Path]:
        """Credentials and Creor's own files, unless the user has opened one as the workspace."""
        found = [real(Path.home() / name) for name in _CREDENTIALS]
        found += dict.fromkeys([self.home.config, self.home.state])
        return [path for path in found if not self.root.is_relative_to(path)]

    def is_out_of_reach(self, path: str) -> bool:
        return bool(self._out_of_reach.match(path))

    def is_protected(self, path: str) -> bool:
        """A protected name that is a link protects its target too."""
        inner = path.removeprefix(self._prefix)
        return bool(_PROTECTED.search(inner) or self._linked.match(path))

    def is_dependency(self, path: str) -> bool:
        return bool(self._dependencies.match(path))

    def may_hold_secrets(self, path: str) -> bool:
        return ".env" in path.lower() and bool(_ENV_FILE.search(path)) and not os.path.isdir(path)

    def original_of(self, path: str) -> str | None:
        """For a path in one of the workspace's worktrees: the same path in the repository."""
        if not path.startswith(self._worktrees):
            return None
        _, _, inner = path.removeprefix(self._worktrees).partition("/")
        return (self._repository / inner).as_posix() if inner else None

    @cached_property
    def _worktrees(self) -> str:
        return f"{((self.origin or self.root) / WORKTREES).as_posix()}/"

    @cached_property
    def _repository(self) -> Path:
        base = self.origin or self.root
        return repository_top(base) or base

    @cached_property
    def _prefix(self) -> str:
        return self.root.as_posix().rstrip("/") + "/"

    @cached_property
    def _out_of_reach(self) -> re.Pattern[str]:
        return _below_any(self.out_of_reach)

    @cached_property
    def _linked(self) -> re.Pattern[str]:
        targets = [real(self.root / name) for name in _PROTECTED_AT_ROOT]
        return _below_any([path for path in targets if not self.root.is_relative_to(path)])

    @cached_property
    def _dependencies(self) -> re.Pattern[str]:
        prefixes = [Path(os.environ[n]) for n in ("VIRTUAL_ENV", "CONDA_PREFIX") if os.getenv(n)]
        prefixes += [self.root / name for name in (".venv", "venv")]
        pythons = [shutil.which("python3"), *(prefix / "bin/python" for prefix in prefixes)]
        prefixes += [real(python).parent.parent for python in pythons if python]
        # Only folders with these names: the project decides where its own links lead.
        found = [real(each) for prefix in prefixes for each in prefix.glob("lib/python3*")]
        found = [path for path in found if path.name.startswith("python3")]
        found += [folder / "node_modules" for folder in self.root.parents]
        return _below_any(found + [real(Path.home() / name) for name in _PACKAGE_STORES])
