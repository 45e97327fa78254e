"""Verify, shrink and re-encode untrusted images. It is CPU work: call it on `cpu.images`."""

import io
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass

import PIL.WebPImagePlugin  # noqa: F401  Or saving would load every format that Pillow knows.
from lxml import etree
from PIL import IcoImagePlugin, Image, ImageOps, JpegImagePlugin

from models import Picture

MAX_BYTES = 10_000_000
MAX_SVG_BYTES = 500_000
SVG = "image/svg+xml"
CARD_SIZE = (1200, 630)
CARD_BYTES = 300_000

# The formats that we open, each with the pixels that it can decode in 150 to 200 MB.
_MAX_PIXELS = {
    "JPEG": 50_000_000,
    "PNG": 25_000_000,
    "GIF": 25_000_000,
    "BMP": 25_000_000,
    "WEBP": 13_000_000,  # A phone's photo has just over 12 million.
    "AVIF": 13_000_000,  # Last, since asking for it does load them all.
}
_MAX_READS = 150_000
_MAX_SCANS = 200  # Each takes a pass over a progressive JPEG's pixels. Encoders make about ten.
_STORED_FORMATS = ("WEBP", "JPEG")
# Quantisation steps for brightness and for colour, by frequency. At the same size, JPEG's usual
# tables blur fine texture and put more noise around text.
_JPEG_TABLES = [
    [round(7 + slope * (row + column)) for row in range(8) for column in range(8)]
    for slope in (1.75, 4)
]
# Bits a pixel. A picture that needs fewer is mostly flat, as a sky or a title on a plain ground is.
# JPEG takes half as many bytes again as WebP for such a picture, and speckles its text.
_FLAT_BITS = 0.3
_ICO_SIGNATURE = b"\0\0\1\0"
_SVG_ROOT = "{http://www.w3.org/2000/svg}svg"
_NUMBER = re.compile(r"\d{1,5}(?:\.\d+)?")

# Pillow warns at this limit and refuses at twice it; between the two, the table above decides.
Image.MAX_IMAGE_PIXELS = _MAX_PIXELS["JPEG"] // 2
warnings.filterwarnings("ignore", module=r"PIL\.")


@dataclass(frozen=True, slots=True)
class Purpose:
    """What a picture is for, which sets its limits."""

    shortest_side: int
    longest_side: int
    keeps_svg: bool
    photos_as_jpeg: bool = False  # It encodes in a third of WebP's time, which counts when large.


PREVIEW = Purpose(shortest_side=20, longest_side=1200, keeps_svg=False, photos_as_jpeg=True)
SCREENSHOT = Purpose(shortest_side=20, longest_side=1200, keeps_svg=False)
ICON = Purpose(shortest_side=8, longest_side=128, keeps_svg=True)
DIRECT = Purpose(shortest_side=1, longest_side=1200, keeps_svg=True, photos_as_jpeg=True)


@dataclass(frozen=True, slots=True)
class Original:
    """An image as its site serves it."""

    media_type: str
    width: int
    height: int


class UnusableImage(Exception):
    """Bytes that cannot be used as a picture. `reason` completes the sentence "The image …"."""

    def __init__(self, reason: str, original: Original | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.original = original


class _BoundedFile(io.BytesIO):
    """Pillow walks chunks, markers and padding in Python, and a file can have millions."""

    _reads = 0

    def read(self, size: int | None = -1) -> bytes:
        self._reads += 1
        if self._reads > _MAX_READS:
            raise OSError("The image has too many parts.")
        return super().read(size)


def convert(source: str, data: bytes, purpose: Purpose) -> tuple[Picture, Original]:
    """Verify an image, shrink it and encode it as JPEG or WebP, or raise UnusableImage."""
    if svg := _measure_svg(data):
        if not purpose.keeps_svg:
            raise UnusableImage("is an SVG, which link previews do not show", svg)
        return Picture(source, svg.width, svg.height, data, SVG), svg
    try:
        return _convert_raster(source, data, purpose)
    except UnusableImage:
        raise
    except Image.DecompressionBombError:
        most = max(_MAX_PIXELS.values()) // 10**6
        raise UnusableImage(f"has too many pixels: over {most} million") from None
    except Exception:  # Pillow's decoders raise nearly every built-in error on damaged input.
        raise UnusableImage("is damaged, or is not an image") from None


def measure(data: bytes) -> Original | None:
    """An image's type and size from its header, or None if it is no image that we know."""
    try:
        return _measure_svg(data) or _open(data)[1]
    except Exception:  # As in `convert`.
        return None


def card_jpeg(data: bytes) -> bytes:
    """One of our stored pictures as the JPEG that every platform accepts."""
    stored = Image.open(io.BytesIO(data), formats=_STORED_FORMATS)
    if (stored.format, stored.size) == ("JPEG", CARD_SIZE) and len(data) <= CARD_BYTES:
        return data
    picture = _in_srgb(stored.convert("RGBA"), "RGBA")
    card = Image.new("RGB", CARD_SIZE, _background_colour(picture))
    if 1.3 <= picture.width / picture.height <= 2.3:
        picture = ImageOps.fit(picture, CARD_SIZE)
    else:  # Cropping a logo, a portrait or a banner would cut away most of it.
        picture = ImageOps.contain(picture, CARD_SIZE)
    corner = ((card.width - picture.width) // 2, (card.height - picture.height) // 2)
    card.paste(picture, corner, picture)
    for quality in (85, 70, 50, 25, 10):
        encoded = io.BytesIO()
        card.save(encoded, "JPEG", quality=quality, optimize=True)
        if encoded.tell() <= CARD_BYTES:
            break
    return encoded.getvalue()


def _background_colour(picture: Image.Image) -> tuple[int, int, int]:
    """The colour of a picture's corner, to extend a logo's background."""
    corner = Image.alpha_composite(Image.new("RGBA", (1, 1), "white"), picture.crop((0, 0, 1, 1)))
    red, green, blue, _ = corner.tobytes()
    return red, green, blue


def _convert_raster(source: str, data: bytes, purpose: Purpose) -> tuple[Picture, Original]:
    image, original = _open(data)
    size = f"{original.width}×{original.height} pixels"
    if min(image.size) < purpose.shortest_side:
        raise UnusableImage(f"is only {size}", original)
    if image.width * image.height > _max_pixels(image):
        most = f"{_max_pixels(image) / 10**6:g} million pixels for this kind of file"
        raise UnusableImage(f"is too large at {size}: the limit is {most}", original)
    if image.info.get("progressive") and data.count(b"\xff\xda") > _MAX_SCANS:
        raise UnusableImage(f"has over {_MAX_SCANS} progressive scans", original)
    profile = image.info.get("icc_profile") if image.mode in ("RGB", "RGBA", "P") else None
    if purpose.photos_as_jpeg and _is_photo(image, data):
        image, encoded = _shrink_photo(image, purpose.longest_side), io.BytesIO()
        # Unlike other metadata, a comment is copied unless one is given.
        image.save(
            encoded, "JPEG", qtables=_JPEG_TABLES, optimize=True, icc_profile=profile, comment=b""
        )
        if 8 * encoded.tell() > _FLAT_BITS * image.width * image.height:
            return Picture(source, *image.size, encoded.getvalue(), "image/jpeg"), original
    else:
        image = _shrink(image, purpose.longest_side)
    encoded = io.BytesIO()
    # Method 0 is three times as fast as the default, for files about a fifth larger.
    image.save(encoded, "WEBP", quality=82, method=0, lossless=purpose is ICON, icc_profile=profile)
    return Picture(source, *image.size, encoded.getvalue()), original


def _open(data: bytes) -> tuple[Image.Image, Original]:
    """Read an image's header and none of its pixels."""
    if data.startswith(_ICO_SIGNATURE):
        # Image.open would decode the largest frame at once, whatever its true size.
        frame = IcoImagePlugin.IcoFile(_BoundedFile(data)).frame(0)
        return frame, Original("image/x-icon", *frame.size)
    image = Image.open(_BoundedFile(data), formats=list(_MAX_PIXELS))
    return image, Original(f"image/{_format(image).lower()}", *image.size)


def _format(image: Image.Image) -> str:
    return "JPEG" if image.format == "MPO" else image.format or "BMP"


def _max_pixels(image: Image.Image) -> int:
    # A progressive JPEG is held whole while it is decoded.
    return _MAX_PIXELS[_format(image)] // (2 if image.info.get("progressive") else 1)


def _is_photo(image: Image.Image, data: bytes) -> bool:
    """Whether it is opaque and in a lossy format. Drawings and text come in the others."""
    lossy_webp = _format(image) == "WEBP" and b"VP8L" not in data
    return (lossy_webp or _format(image) in ("JPEG", "AVIF")) and not image.has_transparency_data


def _fitted_size(image: Image.Image, longest_side: int) -> tuple[int, int]:
    scale = min(1, longest_side / max(image.size))
    return round(image.width * scale) or 1, round(image.height * scale) or 1


def _shrink_photo(image: Image.Image, longest_side: int) -> Image.Image:
    """The photo upright and small enough, in a mode that JPEG stores."""
    size = _fitted_size(image, longest_side)
    # This has a JPEG decoded at a half, a quarter or an eighth of its size, if that is enough.
    drafted = image.draft("YCbCr" if _is_ycbcr_jpeg(image) else None, size)
    box = drafted[1] if drafted else None  # Without the part of a pixel that rounding added.
    if image.size != size and image.mode == "YCbCr":
        # Only brightness needs the filter, as the encoder averages the colour of four pixels.
        brightness = image.getchannel("Y").resize(size, Image.Resampling.HAMMING, box)
        _, blue, red = image.resize(size, Image.Resampling.NEAREST, box).split()
        image = Image.merge("YCbCr", (brightness, blue, red))
    elif image.size != size:
        image = image.resize(size, Image.Resampling.HAMMING, box)
    ImageOps.exif_transpose(image, in_place=True)
    return _in_srgb(image, "RGB") if image.mode == "CMYK" else image


def _in_srgb(image: Image.Image, mode: str) -> Image.Image:
    """The image in the colours that its profile gives it, for a file that will have no profile."""
    if profile := image.info.get("icc_profile"):
        from PIL import ImageCms  # Late, as few pictures need it.

        with suppress(ImageCms.PyCMSError):  # Browsers ignore a damaged profile too.
            source, srgb = io.BytesIO(profile), ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, source, srgb, outputMode=mode) or image
    return image.convert(mode)


def _is_ycbcr_jpeg(image: Image.Image) -> bool:
    """A few JPEGs hold RGB, which libjpeg cannot give as YCbCr. They say so in one of two ways."""
    if not isinstance(image, JpegImagePlugin.JpegImageFile):
        return False
    component_ids = bytes(component[0] for component in image.layer)
    return image.info.get("adobe_transform") != 0 and component_ids != b"RGB"


def _shrink(image: Image.Image, longest_side: int) -> Image.Image:
    image.draft(None, _fitted_size(image, longest_side))
    mode = "RGBA" if image.has_transparency_data else "RGB"
    if image.mode.startswith("I;16"):
        image = image.point(lambda value: value / 256).convert("L")
    elif image.mode in ("P", "1") or "transparency" in image.info:
        image = image.convert(mode)  # These cannot be resized smoothly as they are.
    image.thumbnail((longest_side, longest_side))
    ImageOps.exif_transpose(image, in_place=True)
    return image if image.mode == mode else image.convert(mode)


def _measure_svg(data: bytes) -> Original | None:
    if len(data) > MAX_SVG_BYTES or b"<svg" not in data[:4096]:
        return None
    try:
        root = etree.fromstring(data.strip(), etree.XMLParser(resolve_entities=False))
    except etree.XMLSyntaxError:
        return None
    if root.tag != _SVG_ROOT:
        return None
    sides = _NUMBER.findall(root.get("viewBox", ""))[2:4]
    sides = sides or _NUMBER.findall(f"{root.get('width')} {root.get('height')}")
    # Without a stated size, browsers draw an SVG at 300 by 150.
    width, height = sides if len(sides) == 2 else (300, 150)
    return Original(SVG, round(float(width)) or 1, round(float(height)) or 1)


def as_stored(data: bytes) -> Picture | None:
    """The bytes as they are, if `convert` could have made them. Each encoding loses detail."""
    original = verify_stored(data) if len(data) <= MAX_BYTES else None
    if original is None or original.media_type == SVG:
        return None
    image = _open(data)[0]
    if image.info.keys() & {"exif", "xmp", "comment", "photoshop"} or image.mode == "CMYK":
        return None
    if getattr(image, "is_animated", False) or min(image.size) < PREVIEW.shortest_side:
        return None
    return Picture("", *image.size, data, original.media_type)


def verify_stored(data: bytes) -> Original | None:
    """Describe an image such as we store. Encoding it again would change its card."""
    original = measure(data)
    if original and original.media_type == SVG:
        return original
    if not original or max(original.width, original.height) > PREVIEW.longest_side:
        return None
    try:
        image = Image.open(_BoundedFile(data), formats=_STORED_FORMATS)
        if image.info.get("progressive"):  # We make none, and its scans may be countless.
            return None
        image.load()
    except Exception:  # As in `convert`.
        return None
    return original
