"""A short URL's `card`, and uploading its image."""

from collections.abc import Sequence
from typing import Any

from flask import request
from marshmallow import Schema, fields

import settings
from actions import card_images, cards, short_urls
from store.short_urls import ShortUrl
from web import addresses, auth, crawlers
from web.api.shapes import Routes, whole_body

blueprint = Routes("cards", __name__, description="What crawlers are shown for a short URL.")

_IMAGE_BODY = {
    "required": True,
    "content": {"image/*": {"schema": {"type": "string", "format": "binary"}}},
}


class CardSchema(Schema):
    """Give only what is to change; null goes back to the page's own."""

    title = fields.String(allow_none=True)
    description = fields.String(allow_none=True)
    image = fields.String(
        allow_none=True,
        metadata={
            "description": "Read: a 1200×630 JPEG that we serve. Write: one of the entry's"
            " `images`, any image's web address, or a `data:` address."
        },
    )


def show_cards(found: Sequence[ShortUrl]) -> dict[int, dict[str, Any]]:
    """The `card` of each short URL, by its id."""
    origin = settings.get().image_base_url or addresses.base_url()
    shown = {short_url_id: layers.card for short_url_id, layers in cards.layers(found).items()}
    return {
        short_url_id: {
            "title": card.title,
            "description": card.description,
            "image": card.image_name and origin + crawlers.jpeg_path(card.image_name),
        }
        for short_url_id, card in shown.items()
    }


@blueprint.put("/short-urls/<path:code>/card/image")
@blueprint.doc(requestBody=_IMAGE_BODY)
@blueprint.response(200, CardSchema)
def upload_image(code: str) -> Any:
    """Upload a card's image

    The file is the body: JPEG, PNG, WebP, GIF or AVIF, up to 10 MB.
    """
    short_url = short_urls.get(auth.user(), code)
    request.max_content_length = card_images.MAX_BYTES
    cards.apply(auth.user(), short_url.id, cards.prepare(image=whole_body()))
    return show_cards([short_url])[short_url.id]
