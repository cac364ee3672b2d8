"""A file's bytes, unpacked, and its text as blocks of whole UTF-8 lines."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import takewhile
from pathlib import Path
from typing import IO, Any, Literal
from urllib.parse import unquote

import numpy as np

from rankwise.core import limits
from rankwise.core.errors import InputError
from rankwise.core.types import Array, PathLike
from rankwise.io.known_layouts import Form, form_of

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

BLOCK_BYTES = 2**22
ZIP = b"PK\x03\x04"

_PACKED: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh\d1AY": bz2, rb"\xfd7zXZ": lzma}
_PACKED[rb"\x28\xb5\x2f\xfd|P\x2aM\x18"] = zstd
_JSON = re.compile(rb'\s*(\[\s*)?\{\s*["}]|\s*\[\s*\]\s*$')
_MAX_RATIO = 200
_ANY_RATIO_BYTES = 2**26
_HEAD_LINES = 100
_MOST_HEAD_LINES = 100_000


@dataclass(eq=False)
class Source:
    """A file, a member of an archive, or bytes in memory. Each read starts from the beginning.

    Reading fills in `encoding`, `is_packed` and `ends_mid_line`.
    """

    name: str
    content: Path | zipfile.Path | bytes
    encoding: str | None = None
    is_part: bool = False  # of a folder, glob or archive, whose files must be one table
    first_query: int = 1  # sizes number the queries on from those of earlier files
    is_packed: bool = field(default=False, init=False)
    ends_mid_line: bool = field(default=False, init=False)

    @staticmethod
    def at(path: PathLike, encoding: str | None = None) -> "Source":
        file = Path(path)
        with opening(str(path)):
            if not file.is_fifo():
                return Source(str(path), file, encoding)
            if file.is_relative_to("/dev"):
                return Source(str(path), _drained(file, file.stat().st_ino), encoding)
            return Source(str(path), file.read_bytes(), encoding)

    @cached_property
    def magic(self) -> bytes:
        """The first bytes, after unpacking."""
        with self._opened() as (stream, _):
            return stream.read(8)

    @cached_property
    def form(self) -> Form | Literal["Parquet", "Arrow", "workbook", "JSON"]:
        """The format, by the content alone."""
        if self.magic.startswith(b"PAR1"):
            return "Parquet"
        if self.magic.startswith((b"ARROW1", b"\xff\xff\xff\xff")):
            return "Arrow"
        if self.magic.startswith((ZIP, b"\xd0\xcf\x11\xe0")):
            return "workbook"
        start = next(self.utf8(2**18), b"")  # all of a JSON file may be one line, past the limit
        return "JSON" if _JSON.match(start) else form_of(self.head)

    @property
    def is_binary(self) -> bool:
        return self.form in ("Parquet", "Arrow", "workbook")

    @property
    def is_blank(self) -> bool:
        return len(self.magic) < 8 and not self.magic.strip(b" \t\r\n[]\xef\xbb\xbf")

    @property
    def file(self) -> Path | None:
        """The path, if a library can read the content straight from it."""
        plain = self.magic and not self.is_packed
        return self.content if plain and isinstance(self.content, Path) else None

    @cached_property
    def keys(self) -> dict[str, str | None]:
        """The columns that Hive puts in the names of the folders above, such as date=2024-03-09."""
        steps = takewhile(lambda step: "=" in step, reversed(Path(self.name).parent.parts))
        return ({"query": None} if self.query_sizes else {}) | {
            unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            for key, _, value in (step.partition("=") for step in steps)
            if key not in ("rank", "score")  # these name an experiment's folder
        }

    @cached_property
    def query_sizes(self) -> list[int]:
        """The rows of each query, from the file that LightGBM or XGBoost would look for."""
        stems = [self.name, self.name.removesuffix(".gz")] * isinstance(self.content, Path)
        sides = [stem + end for stem in stems for end in (".query", ".group")]
        side = next(filter(os.path.isfile, sides), None)
        sizes = [] if side is None else Source.at(side).read().replace(b",", b" ").split()
        sound = all(re.fullmatch(rb"\d{1,9}(\.0+)?", size) for size in sizes)
        return [int(float(size)) for size in sizes if sound]

    def queries(self, rows: int) -> Array:
        """Number each row's query, by `query_sizes`."""
        sizes = self.query_sizes
        if sum(sizes) != rows:
            raise InputError(
                f"{self.name} has {rows:,} rows, but the sizes of queries in the file beside it "
                f"add up to {sum(sizes):,}. One of the two is cut off or out of date."
            )
        return np.repeat(np.arange(len(sizes)) + self.first_query, sizes)

    @cached_property
    def head(self) -> list[str]:
        """The lines up to the hundredth that is neither blank nor a comment."""
        lines: list[str] = []
        filled = 0
        for block in self.blocks(2**18):
            for line in io.BytesIO(block):
                lines.append(line[:-1].decode())
                filled += bool(line.strip(b' \t\n,;"')) and not line.startswith(b"# ")
                if filled == _HEAD_LINES or len(lines) == _MOST_HEAD_LINES:
                    return lines
        return lines

    def read(self) -> bytes:
        return b"".join(self._chunks(BLOCK_BYTES))

    def blocks(self, size: int | None = None) -> Iterator[bytes]:
        """Yield whole lines, each ending in a bare line feed, with no byte-order mark."""
        rest = b""
        for chunk in self.utf8(size or BLOCK_BYTES):
            if b"\r" in chunk or rest.endswith(b"\r"):
                chunk, rest = rest + chunk, b""
                waiting = b"\r" if chunk.endswith(b"\r") else b""  # it may be half of a CRLF
                chunk = chunk.removesuffix(waiting).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
                chunk += waiting
            cut = chunk.rfind(b"\n") + 1
            if len(rest) + (chunk.find(b"\n") if cut else len(chunk)) > limits.MAX_LINE_BYTES:
                raise InputError(
                    f"{self.name} has a line past the limit of {limits.MAX_LINE_BYTES >> 20} MiB. "
                    "Give a text file with one row a line."
                )
            if cut:
                yield rest + memoryview(chunk)[:cut]
            rest = chunk[cut:] if cut else rest + chunk
        if last := rest.rstrip(b"\r\x1a"):  # old Windows tools end a file with Ctrl-Z
            self.ends_mid_line = not rest.endswith(b"\r")
            yield last + b"\n"

    def utf8(self, size: int = BLOCK_BYTES) -> Iterator[bytes]:
        """Yield the text. ASCII reads alike in each encoding, so the first other bytes decide."""
        decoder = None
        for chunk in self._chunks(size):
            if self.encoding is None and not chunk.isascii():
                from bs4 import UnicodeDammit

                found = UnicodeDammit(chunk, user_encodings=["utf-8", "cp1252"])
                self.encoding = found.original_encoding
            if self.encoding is not None:
                decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                chunk = self._decode(decoder, chunk).replace("\ufeff", "").encode(errors="replace")
            if b"\0" in chunk:
                raise InputError(
                    f"{self.name} is not a table, or not text in UTF-8, Windows-1252 or UTF-16 "
                    "with a byte-order mark. If it is text, name its --encoding, such as utf-16-le."
                )
            yield chunk
        if decoder is not None:
            self._decode(decoder, b"")

    def _decode(self, decoder: codecs.IncrementalDecoder, chunk: bytes) -> str:
        try:
            return decoder.decode(chunk, final=not chunk)
        except UnicodeError:
            raise InputError(
                f"{self.name} is not {self.encoding} throughout. If it is not cut off or damaged, "
                "name its encoding with --encoding."
            ) from None

    def _chunks(self, size: int) -> Iterator[bytes]:
        total = 0
        with self._opened() as (stream, packed):
            while chunk := stream.read(size):
                tail = bytearray(chunk[-1:])
                while tail[-1] > 127 and len(tail) < 2**16 and (more := stream.read(2)):
                    tail += more  # so that a chunk does not end inside a character
                total += len(chunk) + len(tail) - 1
                if self.is_packed:
                    require_unpacked_size(self.name, total, packed.tell())
                yield chunk + tail[1:] if len(tail) > 1 else chunk

    @contextmanager
    def _opened(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """Yield the unpacked stream, and the one beneath it."""
        with opening(self.name), ExitStack() as stack:
            stream: Any
            if isinstance(self.content, bytes):
                stream = io.BufferedReader(io.BytesIO(self.content))
            else:
                stream = stack.enter_context(self.content.open("rb"))
            start = stream.peek(8)
            codec = next((c for magic, c in _PACKED.items() if re.match(magic, start)), None)
            self.is_packed = codec is not None
            yield stream if codec is None else stack.enter_context(codec.open(stream)), stream


def require_unpacked_size(name: str, unpacked: int, packed: int | None = None) -> None:
    """The ratio stops a small file that would fill the memory long before the fixed limit."""
    by_ratio = unpacked if packed is None else max(_ANY_RATIO_BYTES, _MAX_RATIO * packed)
    if unpacked > min(limits.MAX_DECOMPRESSED_BYTES, by_ratio):
        raise InputError(
            f"{name} unpacks to more than the limit of {limits.MAX_DECOMPRESSED_BYTES / 2**30:g} "
            f"GiB, or {_MAX_RATIO} times its size. If it is sound, unpack it or cut it into parts."
        )


@lru_cache(maxsize=4)
def _drained(pipe: Path, inode: int) -> bytes:
    """A command may look at its input before it reads it, and a pipe can be read only once."""
    return pipe.read_bytes()


@contextmanager
def opening(name: str) -> Iterator[None]:
    """Turn an error in opening or unpacking a file into one that names it."""
    damage = EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile
    try:
        yield
    except (*damage, RuntimeError, UnicodeError, OSError) as error:
        if isinstance(error, FileNotFoundError):
            raise InputError(f"There is no file {name}. Check the path.") from None
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"Cannot read {name}: {error.strerror}.") from None
        raise InputError(
            f"{name} is compressed, and is cut off, damaged or locked. Copy or export it again."
        ) from None
