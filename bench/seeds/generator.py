"""Made-up pages, links and clicks with the long tails of real ones. One seed gives one set.

Every host name is reserved (RFC 2606), and no benchmark lets the server fetch one.
"""

import csv
import io
import random
from datetime import UTC, datetime
from itertools import accumulate
from typing import NamedTuple
from urllib.parse import quote, urlencode

from models import DAY, Click

YEAR = 365 * DAY
RARE = ("axolotl", "札幌", "f#")  # Each is in five titles of the first owner, whatever the size.


class Language(NamedTuple):
    share: int
    commonest: str  # Real words, as the most frequent ones decide what a search has to skip.
    onsets: str
    rhymes: str
    space: str = " "


LANGUAGES = {
    "en": Language(
        62,
        "the and for with how your from new review best why what market report",
        "b bl br c ch cr d f fl g gr h j l m n p pr qu r s sh st t th tr v w wh",
        "a ack ain al ance and ar ate e ea ent er est i ight in ing ion o ock or ous ow u ure y",
    ),
    "de": Language(
        10,
        "der die und für mit über neue nicht",
        "b d f g h k l m n pf r sch sp st t w z",
        "a ach al au ä e ei en er eit i ich ie o ö u ung ü aß",
    ),
    "pt": Language(
        8, "de que para com não uma", "b c ç d f g lh m nh p r s t v", "a ão ar e é o ões"
    ),
    "ru": Language(8, "как для что это при", "б в г д ж з к л м н п р с т ш", "а е и ой ов ый я у"),
    "ja": Language(
        6,
        "の を に する ため",
        "新 情 報 会 社 東 学 生 活 技 術 カ ス ト",
        "き る ン ー 化 的",
        "",
    ),
    "ar": Language(3, "في من على إلى", "ب ت ج د ر س ع ف ق ك ل م ن", "ا ي و ة ات ين"),
    "hi": Language(3, "के में और है", "क ग ज त द न प ब म र ल स", "ा ि ी ु े ो ं"),
}


class Tail:
    """Values whose frequency falls with their rank, by Zipf's law."""

    def __init__(self, dice, values, exponent=1.0):
        self.dice, self.values = dice, list(dict.fromkeys(values))
        ranks = range(1, len(self.values) + 1)
        self.weights = list(accumulate(rank**-exponent for rank in ranks))

    def __getitem__(self, rank):
        return self.values[rank]

    def some(self, count, blank=0.0):
        """`blank` is the share of empty strings."""
        drawn = self.dice.choices(self.values, cum_weights=self.weights, k=count)
        return [it if self.dice.random() >= blank else "" for it in drawn] if blank else drawn

    def one(self):
        return self.some(1)[0]


class Page(NamedTuple):
    url: str
    title: str
    description: str
    language: str
    tags: tuple


class Generator:
    def __init__(self, seed):
        self.dice = dice = random.Random(seed)
        self.words = {
            code: Tail(dice, [*it.commonest.split(), *self._invented(it, 400 * it.share)], 1.05)
            for code, it in LANGUAGES.items()
        }
        self.hosts = Tail(dice, map(self._host, self._names(12_000)), 1.1)
        self.tags = Tail(dice, [*self._names(1500), *self.words["ru"].values[20:120]], 1.1)
        self.campaigns = Tail(dice, (f"{it}_q{len(it) % 4 + 1}" for it in self._names(400)))
        self.sources = Tail(dice, ["newsletter", "linkedin", "mastodon", *self._names(40)], 1.3)
        self.mediums = Tail(dice, ["email", "social", "cpc", "print", "qr"])
        self.short_domains = [f"{name}.test" for name in self._names(12)]
        self._cities = Tail(dice, map(str.title, self._names(4000)))
        self._countries = Tail(dice, (a + b for a in "UDBJIGFCNS" for b in "SERPNBA"), 1.2)
        self._referrers = Tail(dice, map(self._host, self._names(3000)), 1.3)
        self._systems = Tail(dice, ["Android", "iOS", "Windows", "macOS", "Linux"])
        self._browsers = Tail(dice, ["Chrome", "Safari", "Edge", "Firefox", "Opera"], 1.5)

    def text(self, language, count):
        return LANGUAGES[language].space.join(self.words[language].some(count)).capitalize()

    def page(self, number):
        """`number` makes its address unique."""
        dice = self.dice
        (language,) = dice.choices(list(LANGUAGES), [it.share for it in LANGUAGES.values()])
        title = self.text(language, dice.randint(3, 12))
        slug = quote(title.lower().replace(" ", "-")[:60])
        url = f"https://{self.hosts.one()}/{self.words['en'].one()}/{slug}-{number}{self._query()}"
        tags = tuple(dict.fromkeys(self.tags.some(dice.choice((0, 0, 1, 1, 2, 4)))))
        return Page(url, title, self.text(language, dice.randint(0, 28)), language, tags)

    def pages(self, count):
        rare = dict(zip(self.dice.sample(range(count), 15), RARE * 5, strict=True))
        for number in range(count):
            page = self.page(number)
            yield page._replace(title=f"{page.title} {rare[number]}") if number in rare else page

    def export(self, pages, now, prefix="c"):
        """The pages as a shortener's CSV file, made over a year. `prefix` begins each code."""
        file = io.StringIO()
        writer = csv.writer(file)
        writer.writerow(["Short code", "url", "title", "description", "tags", "created", "watch"])
        for number, it in enumerate(pages):
            made = datetime.fromtimestamp(now - YEAR * self.dice.random(), UTC)
            texts = it.title, it.description, ",".join(it.tags)
            writer.writerow([f"{prefix}{number}", it.url, *texts, made, "false"])
        return file.getvalue().encode()

    def click(self, short_url, at, own_utm):
        """`own_utm` are the target's source, medium and campaign. Some visitors bring others."""
        dice = self.dice
        (kind,) = dice.choices(("person", "bot", "preview", "scanner"), (78, 12, 6, 4))
        first = int(kind == "person" and dice.random() < 0.8)
        system, browser = self._systems.one(), self._browsers.one()
        (referrer,), (city,) = self._referrers.some(1, 0.55), self._cities.some(1, 0.25)
        if dice.random() < 0.1:
            own_utm = self.sources.one(), self.mediums.one(), self.campaigns.one()
        return Click(
            *(short_url.id, at, kind, first, f"198.51.100.{dice.randrange(256)}"),
            *(self._countries.one(), city, f"Mozilla/5.0 ({system}) {browser}/140.0"),
            *(browser, system, "phone" if system in ("Android", "iOS") else "desktop"),
            *(referrer and f"https://{referrer}/", referrer, *own_utm),
            target=short_url.url,
            visitor=first,
        )

    def _invented(self, language, count):
        syllables = [a + b for a in language.onsets.split() for b in language.rhymes.split()]
        lengths = self.dice.choices((1, 2, 3, 4), (1, 6, 4, 1), k=count)
        return ["".join(self.dice.choices(syllables, k=length)) for length in lengths]

    def _names(self, count):
        return list(dict.fromkeys(self._invented(LANGUAGES["en"], count)))

    def _host(self, name):
        sub = self.dice.choice(("", "", "www.", "www.", "blog.", "docs.", "shop.eu."))
        return f"{sub}{name}.{self.dice.choice(('example', 'test', 'invalid'))}"

    def _query(self):
        """One in five addresses is of a campaign, and one in twenty has a long token."""
        chance = self.dice.random()
        if chance < 0.2:
            names, tails = ("source", "medium", "campaign"), (self.sources, self.mediums)
            values = (it.one() for it in (*tails, self.campaigns))
            return "?" + urlencode({f"utm_{n}": v for n, v in zip(names, values, strict=True)})
        if chance < 0.25:
            return (
                f"?ref={self.dice.randbytes(min(int(40 * self.dice.paretovariate(1)), 600)).hex()}"
            )
        return ""
