"""The embedding model's files. They are fetched only when the user asks."""

import shutil
from importlib.util import find_spec
from pathlib import Path

from creor.config.home import Home
from creor.protocol.base import ConfigError, CreorError

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
TOKENIZER, WEIGHTS = "tokenizer.json", "onnx/model_quantized.onnx"


def model_folder(home: Home) -> Path:
    return home.state / "models" / REPOSITORY


def has_libraries() -> bool:
    return all(map(find_spec, ("huggingface_hub", "numpy", "onnxruntime", "tokenizers")))


def is_installed(home: Home) -> bool:
    return (model_folder(home) / WEIGHTS).is_file() and has_libraries()


def install(home: Home, source: Path | None) -> Path:
    """From Hugging Face, or from a folder that is laid out as the repository is."""
    if not has_libraries():
        raise ConfigError("Install Creor with its extra first: pip install '.[embeddings]'.")
    for name in (TOKENIZER, WEIGHTS):  # the weights come last, and mark it complete
        target = model_folder(home) / name
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_suffix(".part")
        shutil.copyfile(source / name if source else _download(name), partial)
        partial.replace(target)
    return model_folder(home)


def _download(name: str) -> str:
    from huggingface_hub import hf_hub_download

    try:
        return hf_hub_download(REPOSITORY, name, token=False)
    except Exception as error:
        raise CreorError(f"{REPOSITORY} could not be downloaded: {error}") from error
