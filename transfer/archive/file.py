"""The archive's file: lines of JSON, compressed with gzip.

The first line has the version. Each table has a line that names its columns, and then a list of
values for each row. The last line marks the end, so that a file which was cut short is noticed.
"""

import base64
import gzip
import io
import json
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

import settings
from extract import bounded_json
from models import Refusal, iso

VERSION = 1  # Raise it when a column is renamed, dropped or changes its meaning.
MARK = "linkloupe_archive"
MAX_LINE_BYTES = 16 * 2**20
MAX_ROW_VALUES = 1_000_000
MAX_RATIO = 300  # Of unpacked to packed. At the level that we write, zlib cannot exceed 230.
NUMBERED_ROWS_PER_MB = 1000  # Of the limit. An import keeps these rows' ids in memory.
BATCH_ROWS = 250
BATCH_BYTES = 2**19

Row = dict[str, Any]

_GZIP_SIGNATURE = b"\x1f\x8b"
_encode = json.JSONEncoder(
    ensure_ascii=False, separators=(",", ":"), default=lambda data: base64.b64encode(data).decode()
).encode


class Batch(NamedTuple):
    table: str
    columns: list[str]
    rows: list[tuple[int, list[Any]]]  # With their line numbers.


def max_bytes() -> int:
    return settings.get().max_archive_mb * 2**20


def max_numbered_rows() -> int:
    return settings.get().max_archive_mb * NUMBERED_ROWS_PER_MB


def too_large() -> Refusal:
    return _over_limit(f"{max_bytes() >> 20:,} MB once unpacked")


def too_many_rows() -> Refusal:
    return _over_limit(f"{max_numbered_rows():,} entries, snapshots, images, short URLs and alerts")


def _over_limit(limit: str) -> Refusal:
    message = (
        f"An archive may hold {limit}, and this one has more. "
        f"The server's operator can raise {settings.PREFIX}MAX_ARCHIVE_MB."
    )
    return Refusal("too_large", message, 413)


def begins_archive(start: bytes) -> bool:
    """Whether a file that starts so is an archive. Some browsers unpack what they download."""
    if start.startswith(_GZIP_SIGNATURE):
        try:
            start = zlib.decompressobj(wbits=31).decompress(start, 100)
        except zlib.error:
            return False
    return start.lstrip(b"\xef\xbb\xbf{ ").startswith(f'"{MARK}"'.encode())


def is_archive(file: IO[bytes]) -> bool:
    start = file.read(4096)
    file.seek(0)
    return begins_archive(start)


def write(rows: Iterable[tuple[str, Row]]) -> Iterator[bytes]:
    """The file in pieces, each of which takes a few milliseconds to make. Some are empty."""
    packer, lines = zlib.compressobj(level=3, wbits=31), []
    lines.append(_encode({MARK: VERSION, "exported_at": iso(time.time())}))
    current, size = None, 0
    for count, (table, row) in enumerate(rows, 1):
        if table != current:
            current = table
            lines.append(_encode({"table": table, "columns": list(row)}))
        lines.append(_encode(list(row.values())))
        size += len(lines[-1])
        if size > BATCH_BYTES or count % BATCH_ROWS == 0:
            yield packer.compress("\n".join([*lines, ""]).encode())
            lines, size = [], 0
    lines.append(_encode({"end": True}))
    yield packer.compress("\n".join([*lines, ""]).encode()) + packer.flush()


def read(file: IO[bytes]) -> Iterator[Batch]:
    """The rows in batches. A damaged file is refused by the time that the last has been given."""
    lines = _lines(file)
    _check_version(next(lines, (1, 0, None))[2])
    batch, size = None, 0
    for number, length, value in lines:
        if isinstance(value, list) and batch and len(value) == len(batch.columns):
            batch.rows.append((number, value))
            size += length
            if size > BATCH_BYTES or len(batch.rows) == BATCH_ROWS:
                yield batch
                batch, size = batch._replace(rows=[]), 0
            continue
        if batch:
            yield batch
        match value:
            case {"end": True}:
                if next(lines, None):
                    raise damaged("it goes on after its end")
                return
            case {"table": str(table), "columns": list(names)} if len(names) == len(
                {name for name in names if isinstance(name, str)}
            ):
                batch = Batch(table, names, [])
            case _:
                raise damaged(f"line {number:,} is neither a table's heading nor one of its rows")
    raise damaged("its end is missing")


def damaged(cause: str) -> Refusal:
    message = f"The archive is damaged: {cause}. Nothing was imported. Export it again."
    return Refusal("archive_damaged", message)


def _check_version(first: object) -> None:
    version = first.get(MARK) if isinstance(first, dict) else None
    if type(version) is not int or version < 1:
        raise damaged("its first line has no version")
    if version > VERSION:
        message = f"The archive has version {version}, and this Linkloupe reads up to {VERSION}."
        raise Refusal("archive_too_new", f"{message} Upgrade it first.")


def measure(file: IO[bytes]) -> Iterator[int]:
    """The unpacked size so far, a step at a time. It refuses too much long before `read` could."""
    packed = file.seek(0, io.SEEK_END)
    file.seek(max(0, packed - 4))
    stated = int.from_bytes(file.read(), "little")  # gzip ends with the size, modulo 4 GB.
    source, size = _unpacked(file), 0
    if source is file:
        stated = packed
    with _unpacking():
        while piece := source.read(2**22):
            size += len(piece)
            # A file that was cut short ends with anything, so the ratio so far must agree.
            if max(size, min(stated, size * packed // file.tell())) > max_bytes():
                raise too_large()
            if size > MAX_LINE_BYTES + MAX_RATIO * file.tell():
                raise damaged(f"it unpacks to over {MAX_RATIO} times its size, as no export does")
            yield size


def _unpacked(file: IO[bytes]) -> IO[bytes]:
    file.seek(0)
    packed = file.read(2) == _GZIP_SIGNATURE
    file.seek(0)
    return io.BufferedReader(gzip.GzipFile(fileobj=file, mode="rb"), 2**16) if packed else file


@contextmanager
def _unpacking() -> Iterator[None]:
    try:
        yield
    except EOFError:
        raise damaged("its end is missing") from None
    except (gzip.BadGzipFile, zlib.error):
        raise damaged("it cannot be unpacked") from None


def _lines(file: IO[bytes]) -> Iterator[tuple[int, int, Any]]:
    source = _unpacked(file)
    with _unpacking():
        for number, line in enumerate(iter(lambda: source.readline(MAX_LINE_BYTES + 1), b""), 1):
            if len(line) > MAX_LINE_BYTES:
                raise damaged(f"line {number:,} has more than {MAX_LINE_BYTES >> 20} MB")
            try:
                value = bounded_json.loads(line, MAX_ROW_VALUES)
            except ValueError:
                raise damaged(f"line {number:,} is not JSON") from None
            except Refusal:
                raise damaged(f"line {number:,} has over {MAX_ROW_VALUES:,} values") from None
            yield number, len(line), value
