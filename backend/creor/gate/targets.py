"""The things that a rule's pattern is matched against: a command, a path, a URL or a name."""

import fnmatch
import os
import posixpath
import re
import shlex
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, groupby
from pathlib import Path
from typing import NamedTuple, Protocol
from urllib.parse import unquote, urlsplit

from creor.gate.path_patterns import path_pattern
from creor.gate.shell import SimpleCommand, home_variable_as_tilde
from creor.protocol.base import CreorError
from creor.util.links import real_path

_ANY_FOLDER = "\1"  # This stands for a folder whose name no pattern spells out.


class Target(Protocol):
    def matches(self, pattern: str, *, widely: bool) -> bool:
        """Return whether a pattern matches this target.

        A `deny` or an `ask` rule matches `widely`: through wrappers such as `sudo`, and in any
        letter case. An `allow` rule or a grant has to match the target as it is written.
        """

    def covers(self, wide: str, narrow: str) -> bool:
        """Return whether the pattern `wide` matches the text of the pattern `narrow`."""


@cache
def _wildcard_regex(pattern: str) -> re.Pattern[str]:
    """Compile a pattern in which only `*` and `?` are special."""
    return re.compile(fnmatch.translate(pattern.replace("[", "[[]")))


def _wildcards_match(pattern: str, text: str) -> bool:
    return bool(_wildcard_regex(pattern).match(text))


@dataclass(frozen=True)
class CommandTarget:
    """One simple command. A pattern that holds `|` is matched against its whole pipeline."""

    command: SimpleCommand

    def matches(self, pattern: str, *, widely: bool) -> bool:
        stages = _pipeline_stages(pattern)
        commands = self.command.pipeline if len(stages) > 1 else [self.command]
        if widely:
            return _stages_occur_in_order(stages, commands)
        if len(stages) == 1 and self.command.is_unknown:
            return pattern == "*"
        texts = [command.text for command in commands]
        return len(texts) == len(stages) and all(map(_stage_matches, stages, texts))

    def covers(self, wide: str, narrow: str) -> bool:
        wide_stages = _pipeline_stages(wide)
        narrow_stages = _pipeline_stages(narrow)
        if len(wide_stages) == 1:
            return any(_stage_matches(wide_stages[0], stage) for stage in narrow_stages)
        if len(wide_stages) != len(narrow_stages):
            return False
        return all(map(_stage_matches, wide_stages, narrow_stages))


@cache
def _pipeline_stages(pattern: str) -> tuple[str, ...]:
    """Split a pattern at each `|`. The stages come back without quotes and with single spaces."""
    lexer = shlex.shlex(pattern, posix=True, punctuation_chars="|")
    lexer.whitespace_split = True
    lexer.commenters = ""
    try:
        words = list(lexer)
    except ValueError:  # A quote is not closed.
        words = pattern.split()
    groups = groupby(words, lambda word: word in ("|", "|&"))
    stages = tuple(" ".join(group) for is_pipe, group in groups if not is_pipe)
    return stages or (pattern,)


def _stage_matches(stage: str, text: str) -> bool:
    """Match one command. A pattern such as `ls *` also matches `ls` without arguments."""
    return _wildcards_match(stage, text) or _wildcards_match(stage.removesuffix(" *"), text)


def _stages_occur_in_order(stages: tuple[str, ...], commands: list[SimpleCommand]) -> bool:
    """Match the stages against any spelling of the commands. Others may stand between them."""
    matched = 0
    for command in commands:
        if any(_stage_matches(stages[matched], spelling) for spelling in command.spellings):
            matched += 1
            if matched == len(stages):
                return True
    return False


class AnchoredPatterns(NamedTuple):
    """The two forms of a path pattern. A form is None if the pattern matches nothing there."""

    inside: str | None  # This is matched against paths in the workspace, relative to its root.
    outside: str | None  # This is matched against the absolute form of all other paths.


@cache
def anchorings(pattern: str, root: Path) -> AnchoredPatterns:
    """Return how a pattern applies inside the workspace at `root`, and outside it."""
    pattern = home_variable_as_tilde(pattern)
    pattern = re.sub(r"^\.(/+|$)", "/", pattern)  # `./src` means the same as `/src`.
    if pattern == "/":
        return AnchoredPatterns(inside="*", outside=None)

    starts_outside = pattern in ("~", "..") or pattern.startswith(("~/", "../"))
    if not starts_outside and not os.path.isabs(pattern):
        matches_at_any_depth = "/" not in pattern[:-1] or pattern.startswith("**/")
        return AnchoredPatterns(inside=pattern, outside=pattern if matches_at_any_depth else None)

    absolute = real_path(root / os.path.expanduser(pattern))
    final_slash = "/" if pattern.endswith("/") else ""
    if absolute == root:
        return AnchoredPatterns(inside="*", outside=None)
    if absolute.is_relative_to(root):
        relative = absolute.relative_to(root).as_posix()
        return AnchoredPatterns(inside=f"/{relative}{final_slash}", outside=None)

    outside = absolute.as_posix() + final_slash
    # A pattern such as `~/work/**` covers the whole of a workspace below it. But a single name
    # such as `/home` means the workspace's own folder of that name, as it does in .gitignore.
    literal = Path(*(part for part in absolute.parts if part not in ("*", "**")))
    holds_workspace = len(literal.parts) > 1 and root.is_relative_to(literal)
    is_clearly_absolute = starts_outside or len(literal.parts) > 2
    if holds_workspace and is_clearly_absolute:
        return AnchoredPatterns(inside="*", outside=outside)
    if starts_outside:
        return AnchoredPatterns(inside=None, outside=outside)
    return AnchoredPatterns(inside=pattern, outside=outside)


@dataclass(frozen=True)
class PathTarget:
    path: str  # The path is absolute and is written with `/`.
    root: Path
    is_folder: bool
    anchor: Path  # Patterns start here: at the root, or the folder above it that holds creor.json.

    @property
    def inner(self) -> str | None:
        """Return the path relative to the workspace's root, or None if it is outside."""
        return self._relative_to(self.root)

    @property
    def from_anchor(self) -> str | None:
        """Return the path as patterns see it, or None if it is outside their folder."""
        return self._relative_to(self.anchor)

    @property
    def display_name(self) -> str:
        """Return the relative path for anything below the root, and otherwise the absolute path."""
        return self.inner or self.path

    def matches(self, pattern: str, *, widely: bool) -> bool:
        inside, outside = anchorings(pattern, self.anchor)
        relative = self.from_anchor
        if relative is not None:
            return _path_matches(inside, relative, is_folder=self.is_folder, ignore_case=widely)
        if outside is None:
            return False
        # A pattern such as `~/notes/**` also applies to listing ~/notes itself.
        folder_pattern = re.sub(r"(?<=.)/\*\*?$", "/", outside)
        return any(
            _path_matches(form, self.path, is_folder=self.is_folder, ignore_case=widely)
            for form in (outside, folder_pattern)
        )

    def covers(self, wide: str, narrow: str) -> bool:
        wide_form = self._applicable_form(wide)
        narrow_form = self._applicable_form(narrow)
        if narrow_form is None:
            return False
        is_folder = narrow_form.endswith("/")
        if "/" not in narrow_form[:-1]:
            # A name alone matches at any depth, so it is wider than the same name at the root.
            narrow_form = f"{_ANY_FOLDER}/{narrow_form}"
        return _path_matches(wide_form, narrow_form, is_folder=is_folder, ignore_case=True)

    def _applicable_form(self, pattern: str) -> str | None:
        forms = anchorings(pattern, self.anchor)
        is_outside = self.from_anchor is None
        return forms.outside if is_outside else forms.inside

    def _relative_to(self, folder: Path) -> str | None:
        prefix = folder.as_posix().rstrip("/") + "/"
        if (self.path + "/").startswith(prefix):
            return self.path[len(prefix) :]
        return None


def _path_matches(pattern: str | None, path: str, *, is_folder: bool, ignore_case: bool) -> bool:
    """Return whether a pattern names the path or a folder above it."""
    if pattern is None:
        return False
    if pattern in ("*", "**"):
        return True
    compiled = path_pattern(pattern, ignore_case=ignore_case)
    names = path.strip("/").split("/")
    *parents, whole_path = accumulate(names, lambda parent, name: f"{parent}/{name}")
    if compiled.matches(whole_path, is_folder=is_folder):
        return True
    return any(compiled.matches(parent, is_folder=True) for parent in parents)


@dataclass(frozen=True)
class UrlTarget:
    """A URL. A pattern that holds `://` is matched against the URL, and any other, the host."""

    host: str
    url: str  # The URL is normalised, and has no user, fragment or default port.

    @staticmethod
    def of(text: str) -> "UrlTarget":
        address = text.strip()
        if "://" not in address:
            address = f"https://{address}"
        try:
            parts = urlsplit(address)
            host = (parts.hostname or "").rstrip(".").encode("idna").decode()
            port = parts.port
        except ValueError as error:
            raise CreorError(f"{text} is not a URL: {error}") from error

        url = f"{parts.scheme}://{host}"
        default_port = 80 if parts.scheme == "http" else 443
        if port and port != default_port:
            url += f":{port}"
        path = posixpath.normpath("/" + unquote(parts.path).replace("\\", "/").lstrip("/"))
        url += path
        if parts.path.endswith("/") and path != "/":
            url += "/"
        if parts.query:
            url += f"?{parts.query}"
        return UrlTarget(host, url)

    def matches(self, pattern: str, *, widely: bool) -> bool:
        if "://" not in pattern:
            return _wildcards_match(pattern.lower(), self.host)
        return _url_matches(pattern, self.url, ignore_case=widely)

    def covers(self, wide: str, narrow: str) -> bool:
        if "://" in wide:
            return "://" in narrow and _url_matches(wide, narrow, ignore_case=True)
        host = narrow
        if "://" in narrow:
            host = re.split("[/:]", narrow.partition("://")[2])[0]
        return _wildcards_match(wide.lower(), host.lower())


def _url_matches(pattern: str, url: str, *, ignore_case: bool) -> bool:
    """Match the origin and the path separately, so that `*.example.com` cannot match in a path."""
    origin_pattern, rest_pattern = _split_after_origin(pattern)
    if ignore_case:
        url = url.lower()
        rest_pattern = rest_pattern.lower()
    origin, rest = _split_after_origin(url)
    if not _wildcards_match(origin_pattern.lower(), origin):
        return False
    return _wildcards_match(rest_pattern or "*", rest)


def _split_after_origin(url: str) -> tuple[str, str]:
    """Split `https://example.com/a/b` into `https://example.com` and `a/b`."""
    parts = url.split("/", 3)
    return "/".join(parts[:3]), "".join(parts[3:])


@dataclass(frozen=True)
class NameTarget:
    """The name of a skill, an agent, or an MCP tool.

    An MCP tool is named `server__tool`, and a pattern for its server matches it too.
    """

    name: str
    aliases: tuple[str, ...] = ()

    def matches(self, pattern: str, *, widely: bool) -> bool:
        names = [self.name]
        if widely:
            names.extend(self.aliases)
        # `covers` removes one `mcp__`. Adding one keeps a name that starts that way intact.
        return any(self.covers(pattern, f"mcp__{name}") for name in names)

    def covers(self, wide: str, narrow: str) -> bool:
        """Compare two names. Either may start with `mcp__`, as an MCP tool's full name does."""
        name = narrow.lower().removeprefix("mcp__")
        server = name.partition("__")[0]
        for pattern in (wide.lower(), wide.lower().removeprefix("mcp__")):
            if _wildcards_match(pattern, name) or _wildcards_match(pattern, server):
                return True
        return False
