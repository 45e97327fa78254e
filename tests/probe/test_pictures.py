"""Turning a stranger's bytes into a picture."""

import io
import random
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageChops, ImageCms, ImageDraw, ImageStat

from probe import client, downloads, images
from runtime import priority
from tests.support.site import picture

DRAWING = b'<?xml version="1.0"?><svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 12"/>'


def encoded(image, format, **options):
    data = io.BytesIO()
    image.save(data, format, **options)
    return data.getvalue()


def converted(data, purpose=images.PREVIEW):
    return Image.open(io.BytesIO(images.convert("source", data, purpose)[0].data))


@pytest.mark.parametrize(
    ("mode", "format", "stored"),
    [
        ("RGB", "JPEG", "JPEG"),
        ("CMYK", "JPEG", "JPEG"),
        ("L", "JPEG", "JPEG"),
        ("RGB", "AVIF", "JPEG"),
        ("RGB", "WEBP", "JPEG"),
        ("P", "GIF", "WEBP"),
        ("1", "PNG", "WEBP"),
        ("RGB", "PNG", "WEBP"),
        ("LA", "PNG", "WEBP"),
        ("RGB", "BMP", "WEBP"),
        ("RGBA", "AVIF", "WEBP"),
        ("RGBA", "WEBP", "WEBP"),
    ],
)
def test_photos_become_jpeg_and_the_rest_webp_of_a_bounded_size(mode, format, stored):
    image = Image.effect_noise((1500, 50), 30).convert(mode)
    if "A" in mode:
        image.putalpha(128)
    made, _ = images.convert("", encoded(image, format), images.PREVIEW)
    result = Image.open(io.BytesIO(made.data))
    assert (result.format, result.size) == (stored, (1200, 40))
    assert images.verify_stored(made.data) == images.Original(made.media_type, 1200, 40)


@pytest.mark.parametrize("size", [(1200, 630), (2000, 1500)])
def test_a_title_on_a_plain_ground_is_hardly_larger_than_from_a_lossless_source(size):
    image = Image.new("RGB", size, "navy")
    ImageDraw.Draw(image).text((100, 200), "Growing tomatoes", "gold", font_size=90)
    ours, usual = (
        images.convert("", encoded(image, format, quality=90), images.PREVIEW)[0]
        for format in ("JPEG", "PNG")
    )
    assert ours.media_type == "image/webp" and len(ours.data) < 1.15 * len(usual.data)


def test_a_lossless_webp_and_any_icon_stay_clear_of_jpeg():
    image = Image.new("RGB", (50, 50))
    assert converted(encoded(image, "WEBP", lossless=True)).format == "WEBP"
    assert converted(encoded(image, "JPEG"), images.ICON).format == "WEBP"


@pytest.mark.parametrize("size", [(900, 300), (1999, 333), (2400, 400), (3301, 401)])
@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("RGB", {}),
        ("RGB", {"progressive": True, "subsampling": 0}),
        ("RGB", {"keep_rgb": True}),
        ("CMYK", {}),
    ],
)
def test_a_photo_keeps_its_colours_and_detail(size, mode, options):
    image = Image.new("RGB", size, "skyblue")
    draw = ImageDraw.Draw(image)
    draw.ellipse((50, 50, 400, 250), "firebrick")
    draw.text((420, 100), "Growing tomatoes " * 9, "black", font_size=40)
    result = converted(encoded(image.convert(mode), "JPEG", quality=95, **options))
    ideal = image.resize(result.size, Image.Resampling.LANCZOS)
    careful = Image.open(io.BytesIO(encoded(ideal, "JPEG", quality=80)))
    error, usual = (ImageStat.Stat(ImageChops.difference(it, ideal)) for it in (result, careful))
    assert sum(error.rms) < 1.5 * sum(usual.rms)


def test_the_noisiest_photo_fits_the_encoders_buffer():
    dots = bytes(random.Random(1).choices((0, 255), k=600 * 600 * 3))
    noise = Image.frombytes("RGB", (600, 600), dots)
    assert converted(encoded(noise, "JPEG", quality=100)).size == (600, 600)


def test_a_cmyk_photo_gets_the_colours_of_its_profile():
    """This profile's table gives every mix of inks without black a middle grey."""
    header = bytes(8) + b"\2\0\0\0prtrCMYKLab " + bytes(12) + b"acsp" + bytes(88)
    ramp, grid = bytes(range(256)), bytes([128, 128, 128, 0, 128, 128]) * 8
    table = b"mft1\0\0\0\0\4\3\2\0" + bytes(36) + ramp * 4 + grid + ramp * 3
    profile = header + struct.pack(">I4sII", 1, b"A2B0", 144, len(table)) + table
    profile = struct.pack(">I", len(profile)) + profile[4:]
    cyan = Image.new("CMYK", (1300, 50), (255, 0, 0, 0))
    for embedded, colour in ((profile, (119, 119, 119)), (b"damaged", (0, 255, 255))):
        result = converted(encoded(cyan, "JPEG", icc_profile=embedded))
        assert result.getpixel((9, 9)) == pytest.approx(colour, abs=4)
        assert "icc_profile" not in result.info


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_a_card_gets_the_colours_of_its_pictures_profile(format):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"----").replace(b"gXYZ", b"rXYZ").replace(b"----", b"gXYZ")
    data = encoded(Image.new("RGB", (300, 200), "red"), format, icc_profile=swapped)
    card = images.card_jpeg(images.convert("", data, images.PREVIEW)[0].data)
    assert Image.open(io.BytesIO(card)).getpixel((600, 300)) == pytest.approx((0, 255, 0), abs=20)


def test_sixteen_bit_grey_keeps_its_shade():
    result = converted(encoded(Image.new("I;16", (50, 50), 32768), "PNG"))
    assert result.getpixel((5, 5))[0] == pytest.approx(128, abs=4)


def test_transparency_is_kept():
    result = converted(encoded(Image.new("P", (50, 50)), "PNG", transparency=0))
    assert result.getpixel((5, 5))[3] == 0


@pytest.mark.parametrize("format", ["JPEG", "WEBP", "PNG"])
@pytest.mark.parametrize(("size", "upright"), [((200, 100), (100, 200)), ((1500, 50), (40, 1200))])
def test_a_photo_is_turned_upright_and_keeps_no_metadata_but_its_profile(format, size, upright):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "private"
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    metadata = {"exif": exif, "comment": "private", "xmp": b"private", "icc_profile": profile}
    data = encoded(Image.effect_noise(size, 30).convert("RGB"), format, **metadata) + b"private"
    result = converted(data)
    assert (result.size, dict(result.getexif())) == (upright, {})
    assert result.info["icc_profile"] == profile
    assert b"private" not in images.convert("", data, images.PREVIEW)[0].data


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [6000, 9000])
def test_too_many_pixels_are_refused_also_inside_an_icon(side):
    bomb = encoded(Image.new("1", (side, side)), "PNG", compress_level=1)
    icon = struct.pack("<3H4B2H2I", 0, 1, 1, 16, 16, 0, 0, 1, 32, len(bomb), 22) + bomb
    for data in (bomb, icon):
        with pytest.raises(images.UnusableImage, match=r"too (large|many)"):
            converted(data, images.ICON)


def test_formats_that_browsers_do_not_show_are_not_opened():
    with pytest.raises(images.UnusableImage):
        converted(encoded(Image.new("RGB", (50, 50)), "TIFF"))


def test_an_svg_serves_as_an_icon_but_not_as_a_preview():
    icon, _ = images.convert("source", DRAWING, images.ICON)
    assert (icon.media_type, icon.width, icon.height, icon.data) == (images.SVG, 24, 12, DRAWING)
    with pytest.raises(images.UnusableImage, match="SVG"):
        converted(DRAWING)


@given(
    st.sampled_from(["PNG", "JPEG", "GIF", "WEBP", "ICO"]),
    st.integers(0, 120),
    st.binary(max_size=8),
)
def test_damaged_bytes_give_a_picture_or_a_reason(format, position, noise):
    data = encoded(Image.new("RGB", (32, 32), "teal"), format)
    try:
        result = converted(data[:position] + noise + data[position + len(noise) :])
        assert result.format in ("JPEG", "WEBP")
    except images.UnusableImage as problem:
        assert problem.reason


@pytest.mark.parametrize("size", [(1200, 630), (300, 300), (1200, 100)])
def test_a_card_is_a_light_jpeg_of_the_size_that_platforms_want(size):
    noise = Image.frombytes("RGB", size, random.Random(1).randbytes(size[0] * size[1] * 3))
    data = images.card_jpeg(encoded(noise, "WEBP", method=0))
    card = Image.open(io.BytesIO(data))
    assert (card.format, card.size) == ("JPEG", (1200, 630))
    assert len(data) <= 300_000


def test_a_stored_photo_of_a_cards_size_is_not_encoded_again():
    data = encoded(Image.effect_noise(images.CARD_SIZE, 5), "JPEG")
    stored = images.convert("", data, images.PREVIEW)[0].data
    assert images.card_jpeg(stored) == stored


def test_the_same_bytes_are_converted_once_for_each_owner(site, monkeypatch):
    downloads._recent.clear()
    converted_for, convert = [], images.convert
    monkeypatch.setattr(
        images, "convert", lambda url, *rest: converted_for.append(url) or convert(url, *rest)
    )
    site["/a"] = site["/b"] = picture(format="JPEG")
    for owner, path in ((1, "/a"), (1, "/b"), (2, "/b")):
        with priority.owned_by(owner):
            fetching = downloads.Downloads(client.shared(), site.url(), [site.url(path)], [])
            assert [it.source for it in fetching.pictures()[0]] == [site.url(path)]
    assert converted_for == [site.url("/a"), site.url("/b")]


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_a_picture_that_we_stored_is_taken_back_as_it_is(format):
    data = encoded(Image.effect_noise((1500, 50), 60).convert("RGB"), format)
    made = images.convert("", data, images.PREVIEW)[0]
    assert images.as_stored(made.data) == made
    assert images.as_stored(data) is None


@pytest.mark.parametrize(
    "options", [{"exif": b"Exif\0\0private"}, {"comment": b"private"}, {"progressive": True}]
)
def test_a_picture_that_we_would_not_have_made_is_not_taken_as_it_is(options):
    assert images.as_stored(encoded(Image.new("RGB", (50, 50)), "JPEG", **options)) is None
