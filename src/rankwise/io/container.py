"""The model file: safetensors arrays, a JSON description, a format version and a checksum."""

import hashlib
import json
import mmap
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
from safetensors import SafetensorError, safe_open

from rankwise.core.errors import ModelFileError, OutputError
from rankwise.core.limits import MAX_MODEL_HEADER_BYTES
from rankwise.core.types import Array, PathLike
from rankwise.core.version import __version__
from rankwise.io.atomic import atomic_path

FORMAT_VERSION = 3

_KEY = "rankwise"
_REMEDY = "Copy it again, or train the model again."


def write_container(path: PathLike, description: Any, arrays: Mapping[str, Array]) -> None:
    """Write a description and its arrays as one file, which is replaced only when it is whole.

    Args:
        path: Where to write.
        description: Anything that JSON can hold.
        arrays: The arrays, by the names that the description gives them.
    """
    tensors = {name: np.require(array, requirements="C") for name, array in arrays.items()}
    for array in tensors.values():
        if array.dtype.kind not in "biuf" or array.itemsize > 8 or not array.dtype.isnative:
            raise OutputError(f"Cannot write {path}: a model file holds no {array.dtype}.")
    header = {"format": FORMAT_VERSION, "written_by": __version__, "model": description}
    text = json.dumps(header | {"sha256": _checksum(header, tensors)})
    if len(json.dumps(text)) + 200 * len(tensors) > MAX_MODEL_HEADER_BYTES:
        raise OutputError(f"Cannot write {path}: the model's settings pass the header limit.")
    # A model holds its users' histories.
    with atomic_path(path, private=True) as draft, draft.open("wb") as file:
        _write_tensors(file, tensors, {_KEY: text})


def _write_tensors(file: IO[bytes], tensors: Mapping[str, Array], metadata: dict[str, str]) -> None:
    """The library's own writers make a named copy on disk, or a whole one in memory."""
    names = sorted(tensors, key=lambda name: -tensors[name].itemsize)  # which aligns each
    layout: dict[str, Any] = {"__metadata__": metadata}
    end = 0
    for name in names:
        array, start = tensors[name], end
        end += array.nbytes
        kind = array.dtype.kind.upper()
        code = "BOOL" if kind == "B" else f"{kind}{8 * array.itemsize}"
        layout[name] = {"dtype": code, "shape": array.shape, "data_offsets": [start, end]}
    header = json.dumps(layout, separators=(",", ":")).encode()
    header += b" " * (-len(header) % 8)
    file.write(len(header).to_bytes(8, "little") + header)
    for name in names:
        file.write(tensors[name].reshape(-1).view(np.uint8).data)


def is_container(path: PathLike) -> bool:
    """Tell a safetensors file, whole or not, from a text model."""
    return _first_bytes(path)[5:9] == b"\0\0\0{"


def read_container(path: PathLike, *, mapped: bool = False) -> tuple[Any, dict[str, Array], int]:
    """Return the description, the arrays and the format's version, or refuse the file by name.

    Args:
        path: A file that `write_container` wrote.
        mapped: Map the arrays instead of copying them, so that processes share their memory.
            Nobody may then write to the file: that would change the arrays, or crash the process.

    >>> path = getfixture("tmp_path") / "model.rw"
    >>> write_container(path, {"weights": "0"}, {"0": np.arange(3)})
    >>> read_container(path, mapped=True)[:2]
    ({'weights': '0'}, {'0': array([0, 1, 2])})
    """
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
            names = file.keys()
            arrays = _mapped_arrays(path) if mapped else {n: file.get_tensor(n) for n in names}
        stated = header.pop("sha256")
    except ModelFileError:
        raise
    except (SafetensorError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise ModelFileError(f"{path} is cut off or damaged. {_REMEDY}") from error
    if stated != _checksum(header, arrays):
        raise ModelFileError(f"{path} was altered after it was written. {_REMEDY}")
    return header.get("model"), arrays, header["format"]


def _mapped_arrays(path: PathLike) -> dict[str, Array]:
    """View the arrays of a file whose layout safetensors has checked."""
    with Path(path).open("rb") as file:
        # Copy-on-write keeps the arrays writable. Numba compiles anew for read-only ones.
        memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    start = 8 + int.from_bytes(memory[:8], "little")
    layout = json.loads(memory[8:start])
    del layout["__metadata__"]
    return {
        name: np.ndarray(
            tensor["shape"], _dtype(tensor["dtype"]), memory, start + tensor["data_offsets"][0]
        )
        for name, tensor in layout.items()
    }


def _dtype(code: str) -> str:
    """Turn safetensors' name of a type, such as F32, into NumPy's."""
    return "?" if code == "BOOL" else f"<{code[0].lower()}{int(code[1:]) // 8}"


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
