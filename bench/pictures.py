"""The server's CPU for a preview with photographs, beside 0.1.0 and sharp, and what is stored.

The photographs are those of Debian's mate-backgrounds, which apt-get fetches.
The argument is the number of previews of each kind.
"""

import io
import json
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from itertools import count
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import requests
from PIL import Image, ImageCms, ImageMath, ImageOps

from bench import harness
from bench.upgrade import released
from tests.support.site import Reply, Site, html, picture

CARD, LARGE = (1200, 630), (2000, 1500)
QUALITIES = (75, 80, 85, 90, 95)  # Of the sources, since it bears on the size of a second encoding.
BODY = "".join(
    f"<p>{'Water early, stake loosely and pick often. ' * 6}<a href='/{n}'>More</a></p>"
    for n in range(100)
)
SHARP = """
const sharp = require("sharp"), fs = require("fs");
sharp.concurrency(1);
sharp.cache(false);
const convert = (data) => sharp(data).rotate()
  .resize(1200, 1200, { fit: "inside", withoutEnlargement: true }).jpeg().toBuffer();
(async () => {
  const files = process.argv.slice(1), sources = files.map((file) => fs.readFileSync(file));
  await convert(sources[0]);
  const began = process.cpuUsage(), made = [];
  for (const data of sources) made.push(await convert(data));
  const { user, system } = process.cpuUsage(began);
  files.forEach((file, at) => fs.writeFileSync(file, made[at]));
  console.log((user + system) / 1e6);
})();
"""


class Case(NamedTuple):
    name: str
    pictures: int = 1
    size: tuple[int, int] = LARGE
    target: int | None = None  # Milliseconds.
    format: str = "JPEG"
    mode: str = "RGB"
    options: dict | None = None


class Result(NamedTuple):
    seconds: float
    stored: list[bytes]


def cases():
    turned = Image.Exif()
    turned[0x0112] = 6
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return [
        Case("no picture", 0),
        Case("one 1200 × 630 JPEG", 1, CARD, 31),
        Case("one 3 MP JPEG", 1, LARGE, 50),
        Case("eight 3 MP JPEGs", 8, LARGE, 250),
        Case("3 MP, progressive", options={"progressive": True}),
        Case("3 MP, turned, with a profile", options={"exif": turned, "icc_profile": profile}),
        Case("3 MP, CMYK", mode="CMYK"),
        Case("3 MP WebP", format="WEBP", options={"method": 0}),
        Case("1200 × 630 PNG", size=CARD, format="PNG", options={"compress_level": 1}),
    ]


def photographs():
    folder = harness.PEERS / "photographs"
    if not (folder / "usr").exists():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["apt-get", "-qq", "download", "mate-backgrounds"], cwd=folder, check=True)
        subprocess.run(["dpkg-deb", "--extract", *folder.glob("*.deb"), folder], check=True)
    return sorted(folder.glob("usr/share/backgrounds/mate/nature/*.jpg"))


def source(case, photo, number):
    """A crop that no other number gives, so that nothing is converted or stored from a cache."""
    inset = number / 20
    box = (inset, inset, photo.width - inset, photo.height - inset)
    image = photo.resize(photo.size, Image.Resampling.BILINEAR, box)
    data, quality = io.BytesIO(), QUALITIES[number % len(QUALITIES)]
    image.convert(case.mode).save(data, case.format, quality=quality, **case.options or {})
    return data.getvalue()


def publish(site, number, sources):
    """Serve an article with these images and an icon of its own, and give its address."""
    head = '<meta name="description" content="Water early, stake loosely, pick often.">'
    head += f'<link rel="icon" href="/{number}/icon">'
    site[f"/{number}/icon"] = picture((32, 32), (number % 256, number // 256, 0))
    for at, data in enumerate(sources):
        site[f"/{number}/{at}"] = Reply(
            data, type=Image.open(io.BytesIO(data)).get_format_mimetype()
        )
        head += f'<meta property="og:image" content="{site.url(f"/{number}/{at}")}">'
    site[f"/{number}"] = html("Growing tomatoes", head, BODY)
    return site.url(f"/{number}")


def preview(server, api, url):
    before = harness.cpu_seconds(server.process.pid)
    answer = api.get("preview", params={"url": url, "render": "never"})
    time.sleep(0.05)  # For what the server does after it has answered.
    spent = harness.cpu_seconds(server.process.pid) - before
    assert answer.status_code == 200, answer.text
    return Result(spent, [requests.get(it["url"]).content for it in answer.json()["images"]])


def sharp(sources):
    """sharp's CPU for the pictures alone, on one thread."""
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, str(at)) for at in range(len(sources))]
        for file, data in zip(files, sources, strict=True):
            file.write_bytes(data)
        output = subprocess.check_output(
            ["node", "-e", SHARP, *files], cwd=harness.npm_peer("sharp")
        )
        return Result(json.loads(output), [file.read_bytes() for file in files])


def similarity(original, stored):
    """SSIM of brightness in windows of 7 × 7 pixels, against the original shrunk by Lanczos."""
    made = Image.open(io.BytesIO(stored)).convert("L")
    ideal = ImageOps.exif_transpose(Image.open(io.BytesIO(original))).convert("L")
    ideal = ideal.resize(made.size, Image.Resampling.LANCZOS)

    def ssim(given):
        def window_mean(operand):
            return type(operand)(operand.im.reduce(7))

        a, b = given["a"], given["b"]
        mean_a, mean_b = window_mean(a), window_mean(b)
        product, squares = mean_a * mean_b, mean_a * mean_a + mean_b * mean_b
        covariance, variances = window_mean(a * b) - product, window_mean(a * a + b * b) - squares
        return (2 * product + 6.5) * (2 * covariance + 58.5) / (squares + 6.5) / (variances + 58.5)

    windows = ImageMath.lambda_eval(ssim, a=made.convert("F"), b=ideal.convert("F"))
    return windows.resize((1, 1), Image.Resampling.BOX).getpixel((0, 0))


def measure(case, rounds, site, servers, numbers):
    """The sources, and the result for each server. They take turns, so that noise is shared."""
    files = photographs()
    photos = [ImageOps.fit(Image.open(file), case.size) for file in files[: rounds * case.pictures]]
    sources, results = [], [[] for _ in servers]
    for _ in range(rounds):
        for _ in range(case.pictures):
            sources.append(source(case, photos[len(sources) % len(photos)], next(numbers)))
        url = publish(site, next(numbers), sources[len(sources) - case.pictures :])
        for server, own in zip(servers, results, strict=True):
            own.append(preview(*server, url))
    site.routes.clear()
    return sources, [
        Result(sum(it.seconds for it in own), [data for it in own for data in it.stored])
        for own in results
    ]


def main(rounds=24):
    times, sizes, numbers = [], [], count(1)
    with closing(Site()) as site, harness.linkloupe() as new, released(1, 1) as old:
        measure(Case("loading Pillow"), 2, site, (new, old), numbers)
        for case in cases():
            sources, results = measure(case, rounds, site, (new, old), numbers)
            ours, before = (it.seconds / rounds * 1000 for it in results)
            if not sources:
                bare, bare_before = ours, before
                times.append((case.name, f"{ours:.0f}", "", f"{before:.0f}"))
                continue
            results.append(sharp(sources))
            share = f"{ours - bare:.0f}, {(ours - bare) / (before - bare_before):.2f} of 0.1.0's"
            peer = f"{results[2].seconds / rounds * 1000:.0f}"
            times.append((case.name, f"{ours:.0f}", case.target, f"{before:.0f}", share, peer))
            assert all(len(it.stored) == len(sources) for it in results)
            kilobytes = [mean(map(len, it.stored)) / 1000 for it in results]
            scores = [mean(map(similarity, sources[:rounds], it.stored)) for it in results]
            cells = [f"{kb:.0f} KB, {ssim:.3f}" for kb, ssim in zip(kilobytes, scores, strict=True)]
            sizes.append((case.name, *cells, f"{kilobytes[0] / kilobytes[1] - 1:+.0%}"))
    headers = "preview", "whole", "target", "0.1.0", "pictures' share", "sharp, pictures alone"
    harness.report("Milliseconds of the server's CPU for a preview", times, headers)
    headers = "preview", "ours", "0.1.0", "sharp", "bytes against 0.1.0 (at most +15%)"
    harness.report("Size and SSIM of a stored picture", sizes, headers)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
