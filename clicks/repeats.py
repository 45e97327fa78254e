"""Whether a click repeats one from the same address. Full addresses are held nowhere else."""

WINDOW = 30
MOST_REMEMBERED = 250_000  # In each of the two generations: 30 seconds of 8,000 new visitors each.


class Repeats:
    def __init__(self, most: int = MOST_REMEMBERED) -> None:
        self._most = most
        self._newer: dict[int, float] = {}
        self._older: dict[int, float] = {}

    def is_first(self, short_url_id: int, address: str, at: float) -> bool:
        key = hash((short_url_id, address))
        last = self._newer.get(key) or self._older.get(key)
        if len(self._newer) >= self._most:
            self.age()
        self._newer[key] = at
        return not address or last is None or not 0 <= at - last < WINDOW

    def age(self) -> None:
        """Forget what was not seen since the last call."""
        self._older, self._newer = self._newer, {}


class LiveRepeats(Repeats):
    """For clicks that arrive as they happen, so that time tells what can be forgotten."""

    _ages_at = 0.0

    def is_first(self, short_url_id: int, address: str, at: float) -> bool:
        if at > self._ages_at:
            self._ages_at = at + WINDOW
            self.age()
        return super().is_first(short_url_id, address, at)
