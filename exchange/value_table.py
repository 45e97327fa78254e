"""The values that a monitor's selectors have picked, as a spreadsheet."""

from collections.abc import Iterator

from exchange import spreadsheet
from models import iso
from store import monitor_history

HEADER = ("selector", "first_seen", "last_seen", "runs", "text", "number")
_PAGE = 500


def write(monitor_id: int) -> Iterator[str]:
    return spreadsheet.write(HEADER, _rows(monitor_id))


def _rows(monitor_id: int) -> Iterator[tuple[str, str, str, int, str | None, float | None]]:
    last_id = 0
    while found := monitor_history.values_after(monitor_id, last_id, _PAGE):
        last_id = found[-1][0]
        for _, value in found:
            times = iso(value.first_at), iso(value.last_at)
            yield value.source, *times, value.runs, value.text, value.number
