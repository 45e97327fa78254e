"""A product's price and availability, from JSON-LD, microdata or Open Graph's product tags."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

from extract.sources import schema_types
from extract.text import letters, text_of
from monitors import prices
from monitors.records import Offer
from monitors.selectors import Selection
from parsing import Document, Element, Node

IN_STOCK = "In stock"

# schema.org's ItemAvailability and Open Graph's words, the best for a buyer first.
_AVAILABILITY = {
    IN_STOCK: "instock limitedavailability onlineonly instoreonly available",
    "Made to order": "madetoorder availablefororder",
    "Pre-order": "preorder presale pending",
    "On back order": "backorder",
    "Out of stock": "outofstock soldout oos discontinued reserved",
}
_OTHER_PRICE = re.compile("ListPrice|Strikethrough|MSRP|SRP|Installment|MinimumAdvertised")
_OTHER_PRODUCT = re.compile("isRelatedTo|isSimilarTo|isAccessory|itemListElement|shippingDetails")
_MAX_OFFERS = 500


@dataclass(frozen=True, slots=True)
class _Listing:
    price: float | None
    currency: str
    availability: str | None
    url: str = ""


def read(document: Document, offer: Offer) -> Selection:
    """Return the lowest price of what is in stock, or the best availability of any variant."""
    for source in (_json_ld, _microdata, _meta_tags):
        listings = list(islice(source(document), _MAX_OFFERS))
        own = [it for it in listings if _names_variant(document, it.url)] or listings
        if offer is Offer.AVAILABILITY:
            stated = {it.availability for it in own}
            if best := next((words for words in _AVAILABILITY if words in stated), None):
                return Selection(1, best, None)
        elif priced := [it for it in own if it.price]:  # Shops write 0 for "ask us".
            priced = [it for it in priced if it.currency == priced[0].currency]
            lowest = min(priced, key=lambda it: (it.availability != IN_STOCK, it.price))
            text = f"{prices.format_number(lowest.price or 0)} {lowest.currency}"
            return Selection(1, text.strip(), lowest.price)
    return Selection(0, "", None)


def _names_variant(document: Document, url: str) -> bool:
    """Whether an offer is for the variant that the page's address asks for."""
    wanted = set(url.partition("#")[0].partition("?")[2].split("&")) - {""}
    return bool(wanted) and wanted <= set(urlsplit(document.url).query.split("&"))


def _json_ld(document: Document) -> Iterator[_Listing]:
    by_id = {node["@id"]: node for node in document.json_ld if isinstance(node.get("@id"), str)}

    def children(node: Node, key: str) -> list[Node]:
        values = node[key] if isinstance(node.get(key), list) else [node.get(key)]
        found = (value for value in values[:_MAX_OFFERS] if isinstance(value, dict))
        return [by_id.get(str(value.get("@id")), {}) | value for value in found]

    nodes = [inner for node in document.json_ld for inner in (node, *children(node, "mainEntity"))]
    products = [node for node in nodes if "offers" in node or "hasVariant" in node]
    products.sort(key=lambda node: "product" not in schema_types(node))
    variants = [it for node in products[:1] for it in (node, *children(node, "hasVariant"))]
    found = (offer for variant in variants for offer in children(variant, "offers"))
    for outer in found if products else (n for n in nodes if schema_types(n).endswith("offer")):
        for offer in (outer, *children(outer, "offers")):
            specifications = [
                it
                for it in children(offer, "priceSpecification")
                if not _OTHER_PRICE.search(str(it.get("priceType")))
            ]
            terms = next(iter(specifications), {}) | offer
            yield _listing(
                document,
                terms.get("price") or terms.get("lowPrice"),
                terms.get("priceCurrency"),
                terms.get("availability"),
                str(terms.get("url", "")),
            )


def _microdata(document: Document) -> Iterator[_Listing]:
    """Yield the offers of the first product, since later ones are recommendations."""
    offers: dict[Element | None, dict[str, str]] = {}
    products: list[Element | None] = []
    for element in islice(document.root.iterfind(".//*[@itemprop]"), 10 * _MAX_OFFERS):
        name = element.get("itemprop", "").strip()
        if name not in ("price", "lowPrice", "priceCurrency", "availability"):
            continue
        scopes = [it for it in islice(element.iterancestors(), 60) if it.get("itemtype")]
        products.append(next((it for it in scopes if "Product" in it.get("itemtype", "")), None))
        if any(_OTHER_PRODUCT.search(it.get("itemprop", "")) for it in scopes):
            products.pop()
        elif products[-1] is products[0]:
            value = element.get("content") or element.get("href") or text_of(element, 200)
            offers.setdefault(scopes[0] if scopes else None, {}).setdefault(name, value)
    for terms in offers.values():
        price = terms.get("price") or terms.get("lowPrice")
        yield _listing(document, price, terms.get("priceCurrency"), terms.get("availability"))


def _meta_tags(document: Document) -> Iterator[_Listing]:
    def first(*names: str) -> str | None:
        tags = (f"{prefix}:{name}" for name in names for prefix in ("product", "og"))
        return next((document.meta[tag][0] for tag in tags if tag in document.meta), None)

    price = first("sale_price:amount", "price:amount")
    yield _listing(document, price, first("price:currency"), first("availability"))


def _listing(document: Document, price: Any, code: Any, stock: Any, url: str = "") -> _Listing:
    code = code.strip().upper()[:3] if isinstance(code, str) else ""
    number = None
    if type(price) in (str, int, float):
        # The standards ask for a decimal point, but templates also print `1.299` for 1299.
        localized = isinstance(price, str) and re.fullmatch(r"[1-9]\d{0,2}[.,]\d00|.*,.*", price)
        text = f"{price} {code}" if localized else str(price)
        number = prices.parse_value(text, document.root.get("lang"))
    stock = stock.get("@id") if isinstance(stock, dict) else stock
    word = letters(re.split("[/:]", str(stock)[:200].rstrip("/"))[-1])
    availability = next(
        (key for key, words in _AVAILABILITY.items() if word in words.split()), None
    )
    return _Listing(number, code, availability, url)
