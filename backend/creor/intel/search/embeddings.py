"""Searches by meaning, with a small sentence model. This module needs the `embeddings` extra."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from creor.intel.search.model_files import TOKENIZER, WEIGHTS
from creor.intel.search.store import IndexStore

_MAX_TOKENS = 128
_MAX_CHARS = 8 * _MAX_TOKENS
_DIMENSIONS = 384
_EMBED_BATCH = 16
_LOAD_BATCH = 10_000
_CANDIDATES = 400


class _SignTable(NamedTuple):
    """The signs of all vectors, with one bit for each dimension and one row for each chunk."""

    chunk_ids: NDArray[np.int64]
    signs: NDArray[np.uint64]


class Embeddings:
    """Makes the vectors of chunks, and ranks chunks by how near they are to a query.

    Only the signs of the vectors stay in memory. They select the candidates, which are then ranked
    exactly by their stored vectors.
    """

    def __init__(self, folder: Path, store: IndexStore) -> None:
        self._store = store
        tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        tokenizer.padding = None
        self._tokenizer = tokenizer.compile()
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # The other cores are left for the user's own work.
        self._session = onnxruntime.InferenceSession(
            folder / WEIGHTS, options, providers=["CPUExecutionProvider"]
        )
        # The table is only ever replaced whole, because searches read it from another thread.
        self._table = _SignTable(np.zeros(0, np.int64), np.zeros((0, _DIMENSIONS // 64), np.uint64))

    def embed_next_batch(self) -> None:
        chunks = self._store.unembedded(_EMBED_BATCH)
        vectors = [(chunk_id, self._embed(text).tobytes()) for chunk_id, text in chunks]
        self._store.put_vectors(vectors)

    def load_new_vectors(self) -> None:
        """Add the newly stored vectors to the table in memory, whichever process made them."""
        id_parts = [self._table.chunk_ids]
        sign_parts = [self._table.signs]
        last_id = int(self._table.chunk_ids.max(initial=0))
        while rows := self._store.vectors_after(last_id, _LOAD_BATCH):
            last_id = rows[-1][0]
            id_parts.append(np.array([chunk_id for chunk_id, _ in rows]))
            sign_parts.append(_sign_bits(_to_matrix(rows)))
        if len(id_parts) > 1:
            self._table = _SignTable(np.concatenate(id_parts), np.concatenate(sign_parts))

    def ranked(self, query: str, folder: str, limit: int) -> list[int]:
        """Return the ids of the chunks nearest to the query. An empty `folder` means anywhere."""
        query_vector = self._embed(query)
        chunk_ids, signs = self._table
        if folder:
            is_inside = np.isin(chunk_ids, self._store.ids_in(folder))
            chunk_ids = chunk_ids[is_inside]
            signs = signs[is_inside]
        differing_bits = np.bitwise_count(signs ^ _sign_bits(query_vector[np.newaxis]))
        distances = differing_bits.sum(axis=1, dtype=np.uint16)
        candidates = chunk_ids[np.argsort(distances, kind="stable")[:_CANDIDATES]]

        rows = self._store.vectors(candidates.tolist())
        vectors = _to_matrix(rows).astype(np.float32)
        similarities = vectors @ query_vector / np.linalg.norm(vectors, axis=1)
        return [rows[index][0] for index in np.argsort(-similarities)[:limit]]

    def _embed(self, text: str) -> NDArray[np.int8]:
        """Return the mean of the tokens' vectors, scaled to fit one byte for each dimension."""
        *token_ids, end_token_id = self._tokenizer.encode(text[:_MAX_CHARS]).ids
        tokens = np.array([[*token_ids[: _MAX_TOKENS - 1], end_token_id]], np.int64)
        inputs = {
            "input_ids": tokens,
            "attention_mask": np.ones_like(tokens),
            "token_type_ids": np.zeros_like(tokens),
        }
        token_vectors = self._session.run(None, inputs)[0][0]
        mean = token_vectors.mean(axis=0)
        return np.asarray(np.round(mean * 127 / np.abs(mean).max()), np.int8)


def _to_matrix(rows: list[tuple[int, bytes]]) -> NDArray[np.int8]:
    return np.frombuffer(b"".join(vector for _, vector in rows), np.int8).reshape(-1, _DIMENSIONS)


def _sign_bits(vectors: NDArray[np.int8]) -> NDArray[np.uint64]:
    return np.packbits(vectors > 0, axis=1).view(np.uint64)
