"""When a monitor runs next."""

from models import DAY, HOUR, MINUTE

SHORTEST, LONGEST = MINUTE, 31 * DAY
CONFIRM_AFTER = 5 * MINUTE

_LONGEST_WHILE_DOWN = 6 * HOUR
_GOLDEN = 0.6180339887498949  # Its multiples spread evenly, however many there are.


def regular(monitor_id: int, every: float, now: float) -> float:
    """Each monitor has its own moment in the period, so that those made together drift apart.

    The wait is from half the period to all of it, and missed runs are never made up for.
    """
    moment = monitor_id * _GOLDEN % 1 * every
    wait = every - (now - moment) % every
    return now + (wait if wait >= every / 2 else (wait + every) / 2)


def after_failure(failing_since: float, now: float) -> float:
    """Five minutes after the first failure, then less and less often."""
    return now + min(max((now - failing_since) / 2, CONFIRM_AFTER), _LONGEST_WHILE_DOWN)
