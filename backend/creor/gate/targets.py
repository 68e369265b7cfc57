"""What patterns are matched against: a command, a path, a URL or a name."""

import fnmatch
import os
import posixpath
import re
import shlex
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, groupby
from pathlib import Path
from typing import Protocol
from urllib.parse import unquote, urlsplit

from creor.gate.path_patterns import path_pattern
from creor.gate.shell import SimpleCommand
from creor.protocol.base import CreorError
from creor.util.links import real


class Target(Protocol):
    def matches(self, pattern: str, *, widely: bool) -> bool:
        """A `deny` or an `ask` matches `widely`: through wrappers, and in any letter case."""

    def covers(self, wide: str, narrow: str) -> bool:
        """Whether one pattern matches the other's text."""


@cache
def _wildcards(pattern: str) -> re.Pattern[str]:
    return re.compile(fnmatch.translate(pattern.replace("[", "[[]")))


@cache
def _stages(pattern: str) -> tuple[str, ...]:
    """A pattern's commands between `|`, without quotes and with single spaces."""
    lexer = shlex.shlex(pattern, posix=True, punctuation_chars="|")
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = list(lexer)
    except ValueError:
        words = pattern.split()
    runs = groupby(words, lambda word: word in ("|", "|&"))
    return tuple(" ".join(run) for is_pipe, run in runs if not is_pipe) or (pattern,)


def _command_matches(stage: str, text: str) -> bool:
    return any(_wildcards(each).match(text) for each in (stage, stage.removesuffix(" *")))


@dataclass(frozen=True)
class CommandTarget:
    command: SimpleCommand

    def matches(self, pattern: str, *, widely: bool) -> bool:
        stages, command = _stages(pattern), self.command
        members = command.pipeline if len(stages) > 1 else [command]
        if widely:  # other commands may stand between the stages
            rest = iter(members)
            return all(
                any(_command_matches(stage, text) for each in rest for text in each.spellings)
                for stage in stages
            )
        if any(each.is_unknown for each in members) and len(stages) == 1:
            return pattern == "*"
        texts = [each.text for each in members]
        return len(texts) == len(stages) and all(map(_command_matches, stages, texts))

    def covers(self, wide: str, narrow: str) -> bool:
        outer, inner = _stages(wide), _stages(narrow)
        if len(outer) == 1:
            return any(_command_matches(outer[0], stage) for stage in inner)
        return len(outer) == len(inner) and all(map(_command_matches, outer, inner))


@cache
def anchorings(pattern: str, root: Path) -> tuple[str | None, str | None]:
    """The pattern as it is tried from the workspace's root, and from the file system's."""
    pattern = re.sub(r"^\$(HOME|\{HOME\})(?=/|$)", "~", pattern)
    pattern = re.sub(r"^\.(/+|$)", "/", pattern)
    if pattern == "/":
        return "*", None
    climbs = pattern == "~" or pattern.startswith(("~/", "../")) or pattern == ".."
    if not (climbs or os.path.isabs(pattern)):
        return pattern, pattern if "/" not in pattern[:-1] or pattern.startswith("**/") else None
    full = real(root / os.path.expanduser(pattern))
    slash = "/" * pattern.endswith("/")
    if full.is_relative_to(root):
        return "*" if full == root else f"/{full.relative_to(root).as_posix()}{slash}", None
    literal = Path(*(part for part in full.parts if part not in ("*", "**")))
    holds_root = len(literal.parts) > 1 and root.is_relative_to(literal)
    # `/home` is the workspace's own, as in .gitignore; `~/work/**` holds the workspace.
    inside = "*" if holds_root and (climbs or len(literal.parts) > 2) else None
    return inside or (None if climbs else pattern), full.as_posix() + slash


def _names(pattern: str | None, path: str, is_folder: bool, ignore_case: bool) -> bool:
    """Whether it names the path or a folder above it."""
    if pattern is None or pattern in ("*", "**"):
        return pattern is not None
    compiled = path_pattern(pattern, ignore_case=ignore_case)
    *above, whole = accumulate(path.strip("/").split("/"), lambda head, name: f"{head}/{name}")
    return compiled.matches(whole, is_folder=is_folder) or any(
        compiled.matches(folder, is_folder=True) for folder in above
    )


@dataclass(frozen=True)
class PathTarget:
    path: str  # absolute, with `/`
    root: Path
    is_folder: bool
    anchor: Path  # of patterns: the root, or the folder above it that holds creor.json

    @property
    def inner(self) -> str | None:
        """From the workspace's root; None for a path outside."""
        return self._below(self.root)

    def _below(self, folder: Path) -> str | None:
        prefix = folder.as_posix().rstrip("/") + "/"
        return self.path[len(prefix) :] if (self.path + "/").startswith(prefix) else None

    def matches(self, pattern: str, *, widely: bool) -> bool:
        inside, outside = anchorings(pattern, self.anchor)
        if (inner := self._below(self.anchor)) is not None:
            return _names(inside, inner, self.is_folder, widely)
        # `~/notes/**` also speaks for listing ~/notes.
        forms = (outside, outside and re.sub(r"(?<=.)/\*\*?$", "/", outside))
        return any(_names(form, self.path, self.is_folder, widely) for form in forms)

    def covers(self, wide: str, narrow: str) -> bool:
        side = self._below(self.anchor) is None
        outer, inner = (anchorings(pattern, self.anchor)[side] for pattern in (wide, narrow))
        if inner is None:
            return False
        # A name alone stands at any depth, so it is wider than the same name at the root.
        text = inner if "/" in inner[:-1] else f"\1/{inner}"
        return _names(outer, text, inner.endswith("/"), True)


@dataclass(frozen=True)
class UrlTarget:
    host: str
    url: str  # without user, fragment and a default port

    @staticmethod
    def of(text: str) -> "UrlTarget":
        try:
            parts = urlsplit(text.strip() if "://" in text else f"https://{text.strip()}")
            host = (parts.hostname or "").rstrip(".").encode("idna").decode()
            port = "" if parts.port in (None, {"http": 80}.get(parts.scheme, 443)) else parts.port
        except ValueError as error:
            raise CreorError(f"{text} is not a URL: {error}") from error
        path = posixpath.normpath("/" + unquote(parts.path).replace("\\", "/").lstrip("/"))
        path += "/" * (parts.path.endswith("/") and path != "/")
        query = f"?{parts.query}" * bool(parts.query)
        return UrlTarget(host, f"{parts.scheme}://{host}{f':{port}' * bool(port)}{path}{query}")

    def matches(self, pattern: str, *, widely: bool) -> bool:
        return _url_matches(pattern, self.host, self.url.lower() if widely else self.url, widely)

    def covers(self, wide: str, narrow: str) -> bool:
        if "://" not in narrow:
            return "://" not in wide and _url_matches(wide, narrow.lower(), "", False)
        host = re.split("[/:]", narrow.partition("://")[2])[0]
        return _url_matches(wide, host.lower(), narrow.lower(), True)


def _url_matches(pattern: str, host: str, url: str, ignore_case: bool) -> bool:
    if "://" not in pattern:
        return bool(_wildcards(pattern.lower()).match(host))
    wanted, given = (text.split("/", 3) for text in (pattern, url))
    # The host is matched apart, or `https://*.example.com/*` would match in a path.
    if not _wildcards("/".join(wanted[:3]).lower()).match("/".join(given[:3])):
        return False
    path = "".join(wanted[3:]) or "*"
    return bool(_wildcards(path.lower() if ignore_case else path).match("".join(given[3:])))


@dataclass(frozen=True)
class NameTarget:
    """A skill, an agent, or an MCP tool as `server__tool`, which its server's name matches too."""

    name: str
    aliases: tuple[str, ...] = ()

    def matches(self, pattern: str, *, widely: bool) -> bool:
        names = (self.name, *self.aliases * widely)
        return any(self.covers(pattern, f"mcp__{name}") for name in names)

    def covers(self, wide: str, narrow: str) -> bool:
        """`mcp__` may stand before either, as it does in the tool's name."""
        name = narrow.lower().removeprefix("mcp__")
        patterns = [_wildcards(each) for each in (wide.lower(), wide.lower().removeprefix("mcp__"))]
        return any(p.match(each) for p in patterns for each in (name, name.partition("__")[0]))
