"""Search by meaning, with a small sentence model. It needs the `embeddings` extra."""

from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from creor.intel.search.model_files import TOKENIZER, WEIGHTS
from creor.intel.search.store import IndexStore

_MAX_TOKENS = 128
_DIMENSIONS = 384
_BATCH = 16
_CANDIDATES = 400


class Embeddings:
    """Memory holds one bit for each dimension. The nearest by those are ranked again, exactly."""

    def __init__(self, folder: Path, store: IndexStore) -> None:
        self._store = store
        tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        tokenizer.padding = None
        self._tokenizer = tokenizer.compile()
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # it works beside the user
        self._session = onnxruntime.InferenceSession(
            folder / WEIGHTS, options, providers=["CPUExecutionProvider"]
        )
        self._known: tuple[NDArray[np.int64], NDArray[np.uint64]] = (
            np.zeros(0, np.int64),
            np.zeros((0, _DIMENSIONS // 64), np.uint64),
        )

    def advance(self) -> None:
        """Embeds a few more chunks."""
        batch = self._store.unembedded(_BATCH)
        self._store.put_vectors([(number, self._embed(text).tobytes()) for number, text in batch])

    def load(self) -> None:
        """Takes in the vectors that are new, whichever process made them."""
        numbers, signs = ([part] for part in self._known)
        last = int(self._known[0].max(initial=0))
        while rows := self._store.vectors_after(last, 10_000):
            last = rows[-1][0]
            numbers.append(np.array([number for number, _ in rows]))
            signs.append(_signs(_matrix(rows)))
        if len(numbers) > 1:
            self._known = np.concatenate(numbers), np.concatenate(signs)

    def ranked(self, query: str, below: str, limit: int) -> list[int]:
        wanted, (numbers, signs) = self._embed(query), self._known
        if below:
            inside = np.isin(numbers, self._store.ids_below(below))
            numbers, signs = numbers[inside], signs[inside]
        distances = np.bitwise_count(signs ^ _signs(wanted[None])).sum(axis=1, dtype=np.uint16)
        nearest = numbers[np.argsort(distances, kind="stable")[:_CANDIDATES]]
        rows = self._store.vectors(nearest.tolist())
        vectors = _matrix(rows).astype(np.float32)
        scores = vectors @ wanted / np.linalg.norm(vectors, axis=1)
        return [rows[index][0] for index in np.argsort(-scores)[:limit]]

    def _embed(self, text: str) -> NDArray[np.int8]:
        ids = self._tokenizer.encode(text[: 8 * _MAX_TOKENS]).ids
        tokens = np.array([[*ids[:-1][: _MAX_TOKENS - 1], ids[-1]]], np.int64)
        inputs = {"attention_mask": np.ones_like(tokens), "token_type_ids": np.zeros_like(tokens)}
        mean = self._session.run(None, {"input_ids": tokens, **inputs})[0][0].mean(axis=0)
        return np.asarray(np.round(mean * 127 / np.abs(mean).max()), np.int8)


def _matrix(rows: list[tuple[int, bytes]]) -> NDArray[np.int8]:
    return np.frombuffer(b"".join(vector for _, vector in rows), np.int8).reshape(-1, _DIMENSIONS)


def _signs(vectors: NDArray[np.int8]) -> NDArray[np.uint64]:
    return np.packbits(vectors > 0, axis=1).view(np.uint64)
