"""Locates and installs the embedding model's files. They are fetched only when the user asks."""

import shutil
from importlib.util import find_spec
from pathlib import Path

from creor.config.home import Home
from creor.protocol.base import ConfigError, CreorError

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
TOKENIZER = "tokenizer.json"
WEIGHTS = "onnx/model_quantized.onnx"
_LIBRARIES = ("huggingface_hub", "numpy", "onnxruntime", "tokenizers")


def model_folder(home: Home) -> Path:
    return home.state / "models" / REPOSITORY


def has_libraries() -> bool:
    return all(find_spec(library) for library in _LIBRARIES)


def is_installed(home: Home) -> bool:
    return (model_folder(home) / WEIGHTS).is_file() and has_libraries()


def install(home: Home, source: Path | None) -> Path:
    """Copy the model from Hugging Face, or from a `source` folder with the repository's layout."""
    if not has_libraries():
        raise ConfigError(
            "The libraries for embeddings are missing. "
            "Install Creor with its extra first: pip install '.[embeddings]'."
        )
    # The weights come last, because their presence marks the model as installed.
    for name in (TOKENIZER, WEIGHTS):
        target = model_folder(home) / name
        target.parent.mkdir(parents=True, exist_ok=True)
        original = source / name if source else _download(name)
        incomplete = target.with_suffix(".part")
        shutil.copyfile(original, incomplete)
        incomplete.replace(target)
    return model_folder(home)


def _download(name: str) -> str:
    from huggingface_hub import hf_hub_download  # This library is optional and slow to import.

    try:
        return hf_hub_download(REPOSITORY, name, token=False)
    except Exception as error:
        raise CreorError(f"{REPOSITORY} could not be downloaded: {error}") from error
