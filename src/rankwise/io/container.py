"""The model file: safetensors arrays, a JSON description, a format version and a checksum."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from rankwise.core.errors import ModelFileError, OutputError
from rankwise.core.limits import MAX_MODEL_HEADER_BYTES
from rankwise.core.types import Array, PathLike
from rankwise.core.version import __version__
from rankwise.io.atomic import atomic_path

FORMAT_VERSION = 1

# One metadata entry, because safetensors writes several in no fixed order.
_KEY = "rankwise"
_REMEDY = "Copy it again, or train the model again."


def write_container(path: PathLike, description: Any, arrays: Mapping[str, Array]) -> None:
    tensors = {name: np.require(array, requirements="C") for name, array in arrays.items()}
    header = {"format": FORMAT_VERSION, "written_by": __version__, "model": description}
    text = json.dumps(header | {"sha256": _checksum(header, tensors)})
    if len(json.dumps(text)) + 200 * len(tensors) > MAX_MODEL_HEADER_BYTES:
        raise OutputError(f"Cannot write {path}: the model's settings pass the header limit.")
    with atomic_path(path) as partial:
        try:
            save_file(tensors, partial, metadata={_KEY: text})
        except SafetensorError as error:
            raise OutputError(f"Cannot write {path}: {error}.") from error


def is_container(path: PathLike) -> bool:
    """Tell a safetensors file, whole or not, from a text model."""
    start = _first_bytes(path)
    return start[5:9] == b"\0\0\0{"


def read_container(path: PathLike) -> tuple[Any, dict[str, Array]]:
    """Return the description and the arrays, or refuse the file by name."""
    if not is_container(path):
        raise ModelFileError(f"{path} is not a model file. Make one with rankwise train.")
    if int.from_bytes(_first_bytes(path)[:8], "little") > MAX_MODEL_HEADER_BYTES:
        limit = MAX_MODEL_HEADER_BYTES // 2**20
        raise ModelFileError(f"{path} has a header past the limit of {limit} MiB. {_REMEDY}")
    try:
        with safe_open(path, framework="numpy") as file:
            text = (file.metadata() or {}).get(_KEY)
            if text is None:
                raise ModelFileError(f"{path} holds tensors, but not a rankwise model.")
            header = json.loads(text)
            if header["format"] > FORMAT_VERSION:
                raise ModelFileError(
                    f"{path} has format {header['format']}, which is newer than this release "
                    f"reads ({FORMAT_VERSION}). Upgrade rankwise."
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        stated = header.pop("sha256")
    except ModelFileError:
        raise
    except (SafetensorError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise ModelFileError(f"{path} is cut off or damaged. {_REMEDY}") from error
    if stated != _checksum(header, arrays):
        raise ModelFileError(f"{path} was altered after it was written. {_REMEDY}")
    return header.get("model"), arrays


def _first_bytes(path: PathLike) -> bytes:
    try:
        with Path(path).open("rb") as file:
            return file.read(9)
    except OSError as error:
        raise ModelFileError(f"Cannot read {path}: {error.strerror}.") from error


def _checksum(header: Mapping[str, Any], arrays: Mapping[str, Array]) -> str:
    digest = hashlib.sha256(json.dumps(header).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()
