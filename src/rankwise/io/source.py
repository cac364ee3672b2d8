"""A file's bytes, unpacked, and its text as blocks of whole UTF-8 lines."""

import bz2
import codecs
import gzip
import io
import lzma
import math
import re
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import IO, Any

from rankwise.core import limits
from rankwise.core.errors import InputError, warn
from rankwise.core.types import PathLike

BLOCK_BYTES = 2**22

_PACKED: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh\d1AY": bz2, rb"\xfd7zXZ": lzma}
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_MAX_RATIO = 200
_ANY_RATIO_BYTES = 2**26
_HEAD_LINES = 100
_MOST_HEAD_LINES = 100_000


@dataclass(eq=False)
class Source:
    """A path, or bytes that are already in memory. Each read starts from the beginning.

    Reading fills in `encoding`, `is_packed` and `ends_mid_line`.
    """

    name: str
    content: Path | bytes
    encoding: str | None = None
    is_packed: bool = field(default=False, init=False)
    ends_mid_line: bool = field(default=False, init=False)

    @staticmethod
    def at(path: PathLike, encoding: str | None = None) -> "Source":
        file = Path(path)
        with _explained(str(path)):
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
    def head(self) -> list[str]:
        """The lines up to the hundredth that is neither blank nor a comment."""
        lines: list[str] = []
        filled = 0
        for block in self.blocks():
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
        for chunk in self._utf8(size or BLOCK_BYTES):
            text = rest + chunk if rest else chunk
            if b"\r" in text:
                waiting = b"\r" if text.endswith(b"\r") else b""  # it may be half of a CRLF
                text = text.removesuffix(waiting).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
                text += waiting
            first, cut = text.find(b"\n"), text.rfind(b"\n") + 1
            if (first if cut else len(text)) > limits.MAX_LINE_BYTES:
                raise InputError(
                    f"{self.name} has a line past the limit of {limits.MAX_LINE_BYTES >> 20} MiB. "
                    "Give a text file with one row a line."
                )
            if cut:
                yield text[:cut]
            rest = text[cut:]
        if last := rest.rstrip(b"\r\x1a"):  # old Windows tools end a file with Ctrl-Z
            self.ends_mid_line = not rest.endswith(b"\r")
            yield last + b"\n"

    def _utf8(self, size: int) -> Iterator[bytes]:
        """ASCII reads the same in each encoding on offer, so the first other bytes decide."""
        decoder = None
        for chunk in self._chunks(size):
            if self.encoding is None and not chunk.isascii():
                self.encoding = self._detect(chunk)
            if self.encoding is not None:
                decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                chunk = self._decode(decoder, chunk).replace("\ufeff", "").encode(errors="replace")
            if b"\0" in chunk:
                raise self._not_text()
            yield chunk
        if decoder is not None:
            self._decode(decoder, b"")

    def _detect(self, data: bytes) -> str:
        from charset_normalizer import from_bytes

        # Its ranking can put mojibake above sound UTF-8, as for "™", so the list's order decides.
        matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
        found = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
        if found is None:
            raise self._not_text()
        if found.encoding == "cp1252" and found.chaos > 0.2 and b"\0" not in data:
            warn(f"{self.name} was read as Windows-1252. If it is not, give its --encoding.")
        return found.encoding

    def _decode(self, decoder: codecs.IncrementalDecoder, chunk: bytes) -> str:
        try:
            return decoder.decode(chunk, final=not chunk)
        except UnicodeError:
            raise InputError(
                f"{self.name} is not {self.encoding} throughout. If it is not cut off or damaged, "
                "name its encoding with --encoding."
            ) from None

    def _not_text(self) -> InputError:
        return InputError(
            f"{self.name} is not a table, or not text in UTF-8, Windows-1252 or UTF-16 with a "
            "byte-order mark. If it is text, name its encoding with --encoding, such as utf-16-le."
        )

    def _chunks(self, size: int) -> Iterator[bytes]:
        total = 0
        with self._opened() as (stream, packed):
            while chunk := stream.read(size):
                tail = bytearray(chunk[-1:])
                while tail[-1] > 127 and len(tail) < 2**16 and (more := stream.read(2)):
                    tail += more  # so that a chunk does not end inside a character
                total += len(chunk) + len(tail) - 1
                if self.is_packed and unpacks_too_far(total, packed.tell()):
                    raise too_large_unpacked(self.name, "If it is sound, unpack it first.")
                yield chunk + tail[1:] if len(tail) > 1 else chunk

    @contextmanager
    def _opened(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """Yield the unpacked stream, and the one beneath it."""
        with _explained(self.name), ExitStack() as stack:
            stream: io.BufferedReader[Any]
            if isinstance(self.content, bytes):
                stream = io.BufferedReader(io.BytesIO(self.content))
            else:
                stream = stack.enter_context(self.content.open("rb"))
            start = stream.peek(8)
            codec = next((c for magic, c in _PACKED.items() if re.match(magic, start)), None)
            self.is_packed = codec is not None
            yield stream if codec is None else stack.enter_context(codec.open(stream)), stream


def unpacks_too_far(unpacked: int, packed: int) -> bool:
    """The ratio stops a small file that would fill the memory long before the fixed limit."""
    return unpacked > min(limits.MAX_DECOMPRESSED_BYTES, max(_ANY_RATIO_BYTES, _MAX_RATIO * packed))


def too_large_unpacked(name: str, remedy: str) -> InputError:
    limit = f"{limits.MAX_DECOMPRESSED_BYTES / 2**30:g} GiB, or {_MAX_RATIO} times its size"
    return InputError(f"{name} unpacks to more than the limit of {limit}. {remedy}")


@lru_cache(maxsize=4)
def _drained(pipe: Path, inode: int) -> bytes:
    """A command may look at its input before it reads it, and a pipe can be read only once."""
    return pipe.read_bytes()


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except (EOFError, zlib.error, lzma.LZMAError, OSError) as error:
        if isinstance(error, FileNotFoundError):
            raise InputError(f"There is no file {name}. Check the path.") from None
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"Cannot read {name}: {error.strerror}.") from None
        raise InputError(
            f"{name} is compressed, and is cut off or damaged. Copy or download it again."
        ) from None
