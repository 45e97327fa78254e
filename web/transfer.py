"""Files that come in and go out, for the pages and the API alike."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from itertools import chain
from typing import IO

from flask import Response, request

from actions import exports
from exchange import files
from models import Refusal
from runtime import chunks
from store.history import Filter
from web import addresses, auth

ENVELOPE = 10_000  # Room for a form's other fields.


def download(format: str, wanted: Filter, ids: Sequence[int] | None) -> Response:
    if format not in files.CONTENT_TYPES:
        raise Refusal("invalid_input", "The format must be csv, json or html.")
    pieces = exports.stream(auth.user(), wanted, ids, format, addresses.base_url())
    if format == "csv" and not addresses.is_api():
        pieces = chain("\ufeff", pieces)  # Without this mark, Excel does not read it as UTF-8.
    disposition = f'attachment; filename="linkloupe-{date.today()}.{format}"'
    return Response(
        pieces,
        content_type=files.CONTENT_TYPES[format],
        headers={"Content-Disposition": disposition},
    )


@contextmanager
def upload() -> Iterator[IO[bytes]]:
    """The request's file: its body, or the first file of a form. Call it before reading either."""
    request.max_content_length = files.LARGEST + ENVELOPE
    _limit((request.content_length or 0) - ENVELOPE)
    source: IO[bytes] = request.stream
    if request.mimetype == "multipart/form-data":
        part = next(iter(request.files.values()), None)
        if part is None or not part.filename:
            raise Refusal("file_missing", "Choose a file to import.")
        source = part.stream
    with tempfile.TemporaryFile() as file:
        while piece := source.read(256_000):
            file.write(piece)
            chunks.give_way()  # Reading from a fast sender never has to wait.
        _limit(file.tell())
        file.seek(0)
        yield file


def _limit(size: int) -> None:
    if size > files.LARGEST:
        message = f"The file has {size / 2**20:,.1f} MB, and the limit is {files.LARGEST >> 20} MB."
        raise Refusal("too_large", f"{message} Split it.", 413)
