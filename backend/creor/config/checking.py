"""Turns the text of a creor.json into its settings, or into problems and their offsets."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pyjson5
from pydantic import ValidationError

from creor.config.faults import Fault, FaultsError, repeated_key
from creor.config.outline import JsonLocation, KeyPath, outline
from creor.config.schema import ConfigFile, normalise_key
from creor.protocol.base import ConfigError
from creor.protocol.decoding import decode

MAX_CHARS = 1_000_000
MAX_DEPTH = 20
_MAX_PROBLEMS = 50

# This finds a location by its key path and by whether it is the key, rather than the value.
_LocationIndex = dict[tuple[KeyPath, bool], JsonLocation]


@dataclass(frozen=True)
class ConfigProblem:
    start: int
    end: int
    message: str


@dataclass(frozen=True)
class ParsedJson:
    data: object
    locations: list[JsonLocation]


def parse(text: str) -> ParsedJson | list[ConfigProblem]:
    """Parse JSON as people write it, with comments and trailing commas."""
    if len(text) > MAX_CHARS:
        message = f"The file has over {MAX_CHARS:,} characters. Make it shorter."
        return [ConfigProblem(0, 0, message)]
    locations = list(outline(text, MAX_DEPTH))
    if not locations:
        return [ConfigProblem(0, 0, "The file is empty. Write {} if you want no settings.")]
    last = locations[-1]
    if len(last.key_path) > MAX_DEPTH:
        message = f"This value is nested over {MAX_DEPTH} levels deep. Check the brackets."
        return [ConfigProblem(last.start, last.end, message)]
    try:
        data = pyjson5.decode(text)
    except pyjson5.Json5Exception as error:
        return [_syntax_problem(error, text)]
    if problems := list(_repeated_keys(locations)):
        return problems[:_MAX_PROBLEMS]
    return ParsedJson(data, locations)


def check(text: str) -> ConfigFile | list[ConfigProblem]:
    """Parse the text and validate it against the schema."""
    parsed = parse(text)
    if isinstance(parsed, list):
        return parsed
    try:
        return ConfigFile.model_validate(parsed.data)
    except ValidationError as error:
        index = _index_locations(parsed.locations)
        faults = list(faults_in(error))[:_MAX_PROBLEMS]
        return [_locate(fault, index) for fault in faults]


def _syntax_problem(error: pyjson5.Json5Exception, text: str) -> ConfigProblem:
    """Reword a parser error, which gives its position as `near 12` and characters as `U+007d`."""
    cause = str(error.message)
    start = 0
    if position := re.search(r" (?:starting )?near (\d+)", cause):
        start = min(max(int(position[1]) - 1, 0), len(text))
        cause = cause.replace(position[0], "")
    if isinstance(error, pyjson5.Json5ExtraData) and error.character:
        # The parser gives the position at which the settings end, and not that of the extra text.
        start = max(text.find(error.character, start + 1), start)
        message = f'Unexpected "{error.character}" after the end of the settings.'
        return ConfigProblem(start, start + 1, message)
    cause = re.sub(r"U\+([0-9a-fA-F]{4,6})", lambda code: repr(chr(int(code[1], 16))), cause)
    cause = re.sub(r"\bb'", "'", cause)  # The parser shows some characters as Python bytes.
    return ConfigProblem(start, start + 1, f"This is not valid JSON. {cause}.")


def _repeated_keys(locations: list[JsonLocation]) -> Iterator[ConfigProblem]:
    """Report each repeated key. The parser keeps the last, which could silently drop a `deny`."""
    seen: set[KeyPath] = set()
    for location in locations:
        if not location.is_key:
            continue
        if location.key_path in seen:
            yield ConfigProblem(location.start, location.end, repeated_key(location.key_path[-1]))
        seen.add(location.key_path)


def faults_in(error: ValidationError) -> Iterator[Fault]:
    for details in error.errors():
        key_path = details["loc"]
        cause = details.get("ctx", {}).get("error")
        if isinstance(cause, FaultsError):
            for fault in cause.faults:
                yield Fault(key_path + fault.key_path, fault.message, on_key=fault.on_key)
            continue
        message = str(cause or details["msg"])
        if setting := ".".join(map(str, key_path)):
            message = f"`{setting}`: {message}"
        yield Fault(key_path, message)


def _index_locations(locations: list[JsonLocation]) -> _LocationIndex:
    """Index each location under its normalised path and, with priority, its path as written."""
    index: _LocationIndex = {}
    for location in locations:
        index[_normalised(location.key_path), location.is_key] = location
    for location in locations:
        index[location.key_path, location.is_key] = location
    return index


def _normalised(key_path: KeyPath) -> KeyPath:
    return tuple(normalise_key(step) if isinstance(step, str) else step for step in key_path)


def _locate(fault: Fault, index: _LocationIndex) -> ConfigProblem:
    """Place a fault at its key or value or, if that is missing, at the nearest enclosing one."""
    for length in range(len(fault.key_path), -1, -1):
        prefix = fault.key_path[:length]
        for key_path in (prefix, _normalised(prefix)):
            if location := index.get((key_path, fault.on_key)):
                return ConfigProblem(location.start, location.end, fault.message)
    return ConfigProblem(0, 0, fault.message)


def read_config_text(path: Path) -> str:
    if not path.is_file():
        raise ConfigError(f"{path} is not a file. Replace it with a JSON file, or remove it.")
    try:
        with path.open("rb") as file:
            # A character takes up to four bytes, so this is enough to detect an overlong file.
            text = decode(file.read(4 * MAX_CHARS + 4)).text
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.") from error
    if text is None:
        raise ConfigError(f"{path} is not a text file. Save it as UTF-8, or remove it.")
    return text
