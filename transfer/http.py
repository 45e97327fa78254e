"""An import's upload and an export's download, for the page and the API."""

import tempfile
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from typing import IO

from flask import Response, request
from werkzeug.datastructures import FileStorage

from accounts import auth
from entries.queries.history import Filter
from models import Refusal
from runtime import chunks
from transfer import exports, files
from transfer.archive import exporter
from transfer.archive import file as archive_file
from web import addresses
from web.downloads import CONTENT_TYPES, attachment

FORM_OVERHEAD = 10_000  # Room for a form's other fields.


@contextmanager
def uploaded_file() -> Iterator[IO[bytes]]:
    """Yield the request's body, or a form's file. Call it before reading either."""
    _allow_upload()
    sources: list[IO[bytes]] = [request.stream]
    if request.mimetype == "multipart/form-data":
        sources = [part.stream for part in chosen_files()]
        if not sources:
            raise Refusal("file_missing", "Choose a file to import.")
    with tempfile.TemporaryFile() as file:
        for source in sources:
            piece = source.read(256_000)
            archive = len(sources) == 1 and archive_file.begins_archive(piece)
            archive = archive and not auth.user().is_guest
            _check_size((request.content_length or 0) - FORM_OVERHEAD, archive=archive)
            if len(sources) > 1:  # Pages of JSON, which can be read one after another.
                piece = piece.removeprefix(BOM_UTF8)
                if not piece.lstrip().startswith((b"{", b"[")):
                    message = "Only pages of JSON can be imported together. Choose one file."
                    raise Refusal("several_files", message)
            while piece:
                file.write(piece)
                _check_size(file.tell(), archive=archive)
                chunks.pause()  # Reading from a fast sender never has to wait.
                piece = source.read(256_000)
        file.seek(0)
        yield file


def chosen_files() -> list[FileStorage]:
    _allow_upload()
    return [part for _, part in request.files.items(multi=True) if part.filename]


def _allow_upload() -> None:
    """Allow the higher of the two limits, since only its first bytes tell what a file is."""
    request.max_content_length = max(files.MAX_BYTES, archive_file.max_bytes()) + FORM_OVERHEAD
    if (request.content_length or 0) > request.max_content_length:
        raise archive_file.too_large()


def _check_size(size: int, *, archive: bool) -> None:
    if archive and size > archive_file.max_bytes():
        raise archive_file.too_large()
    if not archive and size > files.MAX_BYTES:
        message = (
            f"The file has {size / 2**20:,.1f} MB, and the limit is {files.MAX_BYTES >> 20} MB."
        )
        raise Refusal("too_large", f"{message} Split it.", 413)


def download(format: str, wanted: Filter, ids: Sequence[int] | None) -> Response:
    if format == "archive":
        if ids is not None or wanted != Filter():
            raise Refusal("invalid_input", "An archive holds everything, so it takes no filters.")
        disposition = f'attachment; filename="linkloupe-{date.today()}.jsonl.gz"'
        headers = {"Content-Disposition": disposition, "Cache-Control": "no-store"}
        return Response(exporter.export(auth.user()), 200, headers, "application/gzip")
    if format not in CONTENT_TYPES:
        raise Refusal("invalid_input", "The format must be archive, csv, json or html.")
    pieces = exports.stream(auth.user(), wanted, ids, format, addresses.base_url())
    return attachment(f"linkloupe-{date.today()}", pieces, format)
