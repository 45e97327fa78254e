"""The small copy of a preview image that a monitor remembers, and comparing two of them."""

import base64
import io

import PIL.Image
import PIL.ImageChops

from probe import images
from probe.response import Response

_PURPOSE = images.Purpose(shortest_side=1, longest_side=320, keeps_svg=False)
_DATA_URL_PREFIX = "data:image/webp;base64,"
_COMPARED_SIZE = (64, 64)
_MAX_ENCODING_NOISE = 24  # Of 255. Encoding a picture again moves no part of it by as much.


def make(response: Response, known: str | None) -> tuple[str | None, bool]:
    """The image's thumbnail as a data: address, and whether it differs visibly from `known`."""
    try:
        data = images.convert(response.url, response.body, _PURPOSE)[0].data
    except images.UnusableImage:
        return None, False
    different = known is not None and _differ(
        data, base64.b64decode(known.removeprefix(_DATA_URL_PREFIX))
    )
    return _DATA_URL_PREFIX + base64.b64encode(data).decode(), different


def _differ(*thumbnails: bytes) -> bool:
    one, other = (
        PIL.Image.open(io.BytesIO(data), formats=["WEBP"]).convert("RGB").resize(_COMPARED_SIZE)
        for data in thumbnails
    )
    return max(PIL.ImageChops.difference(one, other).tobytes()) > _MAX_ENCODING_NOISE
