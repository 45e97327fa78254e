"""Reading a `data:` address, as which a card's image or a logo may be given."""

from w3lib.url import parse_data_uri

_LONGEST_HEAD = 1000  # w3lib takes time by the square of the parameters before the comma.


def read(address: str) -> bytes:
    """Raises ValueError."""
    if "," not in address[:_LONGEST_HEAD]:
        raise ValueError("It is not a data: address.")
    return parse_data_uri(address).data
