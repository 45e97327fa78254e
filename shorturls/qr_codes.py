"""Draws QR codes with colours and a logo, and refuses those that would not scan.

segno and Pillow are imported late, so that an idle server does without them.
"""

import base64
import io
from typing import TYPE_CHECKING

from models import Refusal
from shorturls import data_addresses

if TYPE_CHECKING:
    from PIL.Image import Image

BLACK, WHITE = "#000000", "#ffffff"
MIN_CONTRAST = 3  # As WCAG measures it.
MIN_GREY_GAP = 0.4  # Scanners see only grey. ISO/IEC 15415 grades a smaller gap below C.
MAX_LOGO_BYTES = 10_000_000
LOGO_PIXELS = 256
LOGO_WIDTH = 0.25  # Of the code's. It hides about 6% of it, and level H restores 30%.
BORDER = 4  # Modules.


def check_colours(color: str | None, background: str | None) -> None:
    dark, light = _channels(color or BLACK), _channels(background or WHITE)
    gap = _grey(light) - _grey(dark)
    if gap < 0:
        reason = "Many scanners read only a dark code on a light background: swap the colours."
    elif (
        gap < MIN_GREY_GAP or (_luminance(light) + 0.05) / (_luminance(dark) + 0.05) < MIN_CONTRAST
    ):
        reason = "Its colours have too little contrast: darken the code or lighten the background."
    else:
        return
    raise Refusal("qr_unreadable", f"This QR code would not scan reliably. {reason}")


def accept_logo(given: str | bytes) -> str:
    """A file or a `data:` address as the small WebP that is stored. It is CPU-bound."""
    from probe.images import Purpose, UnusableImage, convert

    try:
        data = given if isinstance(given, bytes) else data_addresses.read(given)
    except ValueError:
        raise Refusal("image_unusable", "Give the logo as a data: address.") from None
    if len(data) > MAX_LOGO_BYTES:
        raise Refusal("too_large", f"The logo is over {MAX_LOGO_BYTES // 10**6} MB.", 413)
    try:
        picture, original = convert("", data, Purpose(8, LOGO_PIXELS, keeps_svg=False))
    except UnusableImage as problem:
        message = f"The logo {problem.reason}. Use a PNG, JPEG or WebP file."
        raise Refusal("image_unusable", message) from None
    # Encoding an exported logo again would lose some of it each time.
    small = max(original.width, original.height) <= LOGO_PIXELS and len(data) < 2 * len(
        picture.data
    )
    return _data_address("webp", data if small and data[8:12] == b"WEBP" else picture.data)


def draw(
    text: str, kind: str, scale: int, color: str | None, background: str | None, logo: str | None
) -> bytes:
    """An SVG or a PNG, with an opaque background that keeps it readable on a dark page."""
    import segno

    light, drawn = background or WHITE, io.BytesIO()
    code = segno.make_qr(text, error="h" if logo else "m")
    code.save(drawn, kind=kind, scale=scale, border=BORDER, dark=color or BLACK, light=light)
    if not logo:
        return drawn.getvalue()
    modules = len(code.matrix)
    hidden = (int(modules * LOGO_WIDTH) - 1) | 1  # Odd as the code is, to hide whole modules.
    side, corner = hidden * scale, (BORDER + (modules - hidden) // 2) * scale
    if kind == "svg":
        source = _data_address("png", _png(_tile(logo, light, LOGO_PIXELS * 5 // 4)))
        place = f'x="{corner}" y="{corner}" width="{side}" height="{side}"'
        image = f'<image xmlns:xlink="http://www.w3.org/1999/xlink" {place} xlink:href="{source}"/>'
        return drawn.getvalue().replace(b"</svg>", f"{image}</svg>".encode())
    from PIL import Image

    whole = Image.open(drawn).convert("RGB")
    whole.paste(_tile(logo, light, side), (corner, corner))
    return _png(whole)


def _tile(logo: str, background: str, side: int) -> "Image":
    """The logo in the middle of a square, with a margin that keeps it apart from the modules."""
    from PIL import Image

    picture = Image.open(io.BytesIO(data_addresses.read(logo)), formats=["WEBP"]).convert("RGBA")
    factor = side * 0.84 / max(picture.size)
    width, height = (max(1, round(length * factor)) for length in picture.size)
    picture = picture.resize((width, height), Image.Resampling.LANCZOS)
    tile = Image.new("RGB", (side, side), background)
    tile.paste(picture, ((side - width) // 2, (side - height) // 2), picture)
    return tile


def _png(image: "Image") -> bytes:
    encoded = io.BytesIO()
    image.save(encoded, "PNG")
    return encoded.getvalue()


def _data_address(kind: str, data: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def _channels(colour: str) -> list[float]:
    return [channel / 255 for channel in bytes.fromhex(colour[1:])]


def _grey(rgb: list[float]) -> float:
    return 0.299 * rgb[0] + 0.587 * rgb[1] + 0.114 * rgb[2]


def _luminance(rgb: list[float]) -> float:
    red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in rgb)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue
