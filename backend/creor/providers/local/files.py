"""Works out where a local model's file is stored, and where it can be downloaded."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from creor.config.home import Home
from creor.protocol.base import ConfigError

DEFAULT_MODEL = "qwen3.5-4b"
_DEFAULT_MODEL_SOURCE = "unsloth/Qwen3.5-4B-GGUF/Qwen3.5-4B-Q4_K_M.gguf"

_SEGMENT = r"\w[\w.+-]*"
_HUGGING_FACE_FILE = re.compile(
    rf"(?P<repository>{_SEGMENT}/{_SEGMENT})/(?P<file>(?:{_SEGMENT}/)*{_SEGMENT}\.gguf)", re.ASCII
)


@dataclass(frozen=True)
class ModelFile:
    path: Path
    url: str | None = None  # This is None for a file that the user supplied.


def locate(model: str, home: Home) -> ModelFile:
    """Return the file that a model's name stands for. It may not have been downloaded yet."""
    path = Path(os.path.expanduser(model))
    if path.is_absolute():
        if not path.is_file():
            raise ConfigError(f"There is no model file {path}. Check the path.")
        return ModelFile(path)
    source = _DEFAULT_MODEL_SOURCE if model == DEFAULT_MODEL else model
    match = _HUGGING_FACE_FILE.fullmatch(source)
    if not match:
        raise ConfigError(
            f"`{model}` is not the name of a local model. Use local/{DEFAULT_MODEL}, "
            "local/OWNER/REPOSITORY/FILE.gguf for a file on Hugging Face, "
            "or local/ followed by the absolute path of a GGUF file."
        )
    hub_url = os.environ.get("HF_ENDPOINT", "").rstrip("/") or "https://huggingface.co"
    url = f"{hub_url}/{match['repository']}/resolve/main/{match['file']}"
    return ModelFile(_models_folder(home) / source, url)


def downloaded_models(home: Home) -> list[str]:
    folder = _models_folder(home)
    sources = [path.relative_to(folder).as_posix() for path in sorted(folder.rglob("*.gguf"))]
    return [DEFAULT_MODEL if source == _DEFAULT_MODEL_SOURCE else source for source in sources]


def _models_folder(home: Home) -> Path:
    return home.state / "models"
