"""Cards for addresses that are a file and not a page: an image, a PDF or anything else."""

import io
import logging
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

import ada_url
from werkzeug.http import parse_options_header

import urls
from extract.preview import quality
from extract.text import tidy
from models import Findings, Picture, Preview, counted
from probe import images
from probe.downloads import stated_size
from probe.response import Response

_MAX_TEXT = 300
_UNITS = ((10**9, "GB"), (10**6, "MB"), (10**3, "KB"), (1, "bytes"))


def describe(response: Response) -> Findings:
    """The findings for a file. It is CPU work, and fetches nothing."""
    card = Preview(
        title=_file_name(response),
        description=f"{_tidy(response.media_type) or 'A'} file, {_size_text(response)}",
        site_name=urls.site(response.url),
    )
    pictures: tuple[Picture, ...] = ()
    notices: tuple[str, ...] = ()
    if b"%PDF-" in response.content.read(1024):
        card = _pdf_card(response, card)
    else:
        try:
            card, pictures = _image_card(response, card)
        except images.UnusableImage as problem:
            if response.media_type.startswith("image/"):
                notices = (f"The image {problem.reason}.",)
    card = replace(card, quality=quality(card))
    return Findings(response.url, response.status, card, pictures=pictures, notices=notices)


def _image_card(response: Response, card: Preview) -> tuple[Preview, tuple[Picture]]:
    if response.truncated:
        raise images.UnusableImage(
            f"is too large to copy: over {response.content.size / 10**6:.3g} MB"
        )
    picture, original = images.convert(response.url, response.body, images.DIRECT)
    kind = original.media_type.removeprefix("image/").removeprefix("x-").removesuffix("+xml")
    size = f"{original.width}×{original.height} pixels"
    description = f"{kind.upper()} image, {size}, {_size_text(response)}"
    return replace(card, description=description, image=response.url), (picture,)


def _pdf_card(response: Response, card: Preview) -> Preview:
    card = replace(card, description=f"PDF document, {_size_text(response)}")
    if response.truncated:  # A PDF's index is at its end.
        return card
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        reader = pypdf.PdfReader(io.BytesIO(response.body))
        about, count = reader.metadata or pypdf.DocumentInformation(), _page_count(reader)
        summary = f"PDF document, {counted(count, 'page')}, {_size_text(response)}"
        card = replace(
            card,
            title=_tidy(about.title) or card.title,
            description=_tidy(about.subject) or summary,
            author=_tidy(about.author),
        )
        created = about.creation_date
    except Exception:  # Damaged or locked, and pypdf has many ways to say so.
        return card
    return replace(card, published=created.date().isoformat() if created else None)


def _page_count(reader: Any) -> int:
    return int(reader.root_object["/Pages"]["/Count"])  # len(reader.pages) would read them all.


def _file_name(response: Response) -> str:
    offered = parse_options_header(response.headers.get("Content-Disposition"))[1].get("filename")
    in_path = unquote(ada_url.URL(response.url).pathname.rstrip("/").rpartition("/")[2])
    return _tidy(offered) or _tidy(in_path) or urls.site(response.url)


def _size_text(response: Response) -> str:
    size = stated_size(response)
    scale, unit = next(step for step in _UNITS if size >= step[0] or step[0] == 1)
    text = f"{size / scale:.3g} {unit}" if size < 999 * scale else f"{size // scale} {unit}"
    return f"over {text}" if response.truncated and size == response.content.size else text


def _tidy(text: object) -> str | None:
    return tidy(text, _MAX_TEXT) or None if isinstance(text, str) else None
