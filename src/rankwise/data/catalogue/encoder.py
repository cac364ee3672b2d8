"""Sentence encoders, which turn text into vectors of its meaning.

Only `Encoder.named` reaches a model hub. A model file holds the digest of its encoder's weights,
and finds them through this machine's cache, so it can never start a download or name a folder.
"""

import hashlib
import json
import os
import re
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from rankwise.core.errors import InputError, SettingError
from rankwise.core.extras import require_extra
from rankwise.core.progress import note, track
from rankwise.core.stored import Stored, require
from rankwise.core.types import PathLike, Singles

_DATA_FILES = ["*.safetensors", "*.json", "*.txt", "*.model"]  # no code, and no pickles
_BATCH = 64


@dataclass(frozen=True)
class Encoder(Stored, kind="encoder"):
    """A sentence-transformers model.

    Attributes:
        name: What it was asked for by, for messages and printed recipes.
        digest: The SHA-256 of its weights.
    """

    name: str
    digest: str

    @staticmethod
    def named(name: "PathLike | Encoder") -> "Encoder":
        """Find an encoder in a folder, or else download it from the Hugging Face hub.

        From then on, the models that need it can use it on this machine.
        """
        if isinstance(name, Encoder):  # an earlier model's, which can start no download
            return name
        require_extra("encoder", "An encoder")
        is_folder = Path(name).is_dir()
        folder = Path(name).absolute() if is_folder else _downloaded(str(name))
        encoder = Encoder(str(folder if is_folder else name), _digest(folder))
        encoder._pointer.parent.mkdir(parents=True, exist_ok=True)
        encoder._pointer.write_bytes(os.fsencode(folder.absolute()))
        return encoder

    def queries(self, texts: Sequence[str]) -> Singles:
        """Return a unit vector for each query. These are not cached, since people typed them."""
        return self._encoded(texts, "encode_query")

    def documents(self, texts: Sequence[str], *, cached: bool = True) -> Singles:
        """Return a unit vector for each text, or zeros for an empty one.

        Each batch goes into the cache, so a training that is stopped or repeated loses nothing.
        """
        if not cached or not texts:
            return self._encoded(texts, "encode_document")
        keys = [hashlib.sha256(text.encode()).digest() for text in texts]
        with closing(sqlite3.connect(self._pointer.with_suffix(".vectors"), timeout=60)) as kept:
            kept.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")

            def vector(key: bytes) -> Any:
                return kept.execute("SELECT vector FROM vectors WHERE key = ?", [key]).fetchone()

            new = {key: text for key, text in zip(keys, texts, strict=True) if not vector(key)}
            if new:
                note(f"Encoding {len(new):,} of {len(texts):,} texts. The cache has any others.")
            order = sorted(new, key=lambda key: len(new[key]))  # so that little is padding
            for start in track(range(0, len(order), _BATCH), "Encoding"):
                batch = order[start : start + _BATCH]
                vectors = self._encoded([new[key] for key in batch], "encode_document")
                rows = zip(batch, map(np.ndarray.tobytes, vectors), strict=True)
                with kept:
                    kept.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
            return np.stack([np.frombuffer(vector(key)[0], np.float32) for key in keys])

    def verify(self) -> None:
        require(isinstance(self.name, str), "the encoder has no name")
        require(re.fullmatch(r"[0-9a-f]{64}", self.digest), "the encoder has no digest")

    @property
    def _pointer(self) -> Path:
        """The file that says which folder holds these weights."""
        import pooch

        root = os.environ.get("RANKWISE_CACHE") or pooch.os_cache("rankwise")
        return Path(root) / "encoders" / self.digest

    def _encoded(self, texts: Sequence[str], method: str) -> Singles:
        model = _opened(self)
        filled = [at for at, text in enumerate(texts) if text.strip()]
        vectors = np.zeros((len(texts), model.get_embedding_dimension()), np.float32)
        if filled:
            vectors[filled] = getattr(model, method)(
                [texts[at] for at in filled], normalize_embeddings=True, show_progress_bar=False
            )
        return vectors


@dataclass(frozen=True)
class EncodedText(Stored, kind="encoded-text"):
    """How some items' vectors were made, so that later items can be given theirs."""

    encoder: Encoder
    columns: list[str]


def _downloaded(name: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, allow_patterns=_DATA_FILES))
    except Exception as error:  # the hub's client raises errors of many unrelated classes
        raise SettingError(
            f"The encoder {name} is not a folder, and the model hub did not give it "
            f"({type(error).__name__}). Check the name, or give a folder that holds it."
        ) from error


def _digest(folder: Path) -> str:
    weights = sorted(folder.rglob("*.safetensors"))
    if not weights:
        raise SettingError(
            f"{folder} has no weights in safetensors, the format that holds no code. Give a "
            "sentence-transformers model that has, such as sentence-transformers/all-MiniLM-L6-v2."
        )
    whole = hashlib.sha256()
    for path in weights:
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()


@cache
def _opened(encoder: Encoder) -> Any:
    require_extra("encoder", "This model's encoder")
    pointer = encoder._pointer
    folder = Path(os.fsdecode(pointer.read_bytes())) if pointer.is_file() else None
    if folder is None or not folder.is_dir() or _digest(folder) != encoder.digest:
        raise SettingError(
            f"This model needs the encoder {encoder.name!r}, which is not on this machine as it "
            "was in training. Nothing is downloaded unasked: run rankwise encoder NAME_OR_FOLDER."
        )
    try:
        _refuse_code(folder)
        return _sentence_transformer(folder)
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"The encoder in {folder} cannot be used: {error}") from error


def _refuse_code(folder: Path) -> None:
    """The library imports each class that modules.json names."""
    listed = folder / "modules.json"
    for module in json.loads(listed.read_text()) if listed.is_file() else []:
        if not module["type"].startswith("sentence_transformers."):
            raise ValueError(f"it needs code of its own, {module['type']}, and none is ever run.")


def _sentence_transformer(folder: Path) -> Any:
    from sentence_transformers import SentenceTransformer
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    return SentenceTransformer(
        str(folder),
        local_files_only=True,
        trust_remote_code=False,
        model_kwargs={"use_safetensors": True},
    )
