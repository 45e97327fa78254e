"""Rates: by account, and by address for guests and sign-in. Each app counts for itself."""

import math
import time
from collections.abc import Callable
from functools import wraps
from ipaddress import IPv6Address, ip_address, ip_network
from typing import Any, ParamSpec, TypeVar

from flask import current_app, request

from actions import plans
from models import Refusal
from web import auth

P = ParamSpec("P")
T = TypeVar("T")


def submissions(view: Callable[P, T]) -> Callable[P, T]:
    """For a view that starts one fetch. Put it directly under the route's decorator."""
    return _limited(view, "submissions", "submissions_per_minute")


def statistics(view: Callable[P, T]) -> Callable[P, T]:
    """For an API view that gives statistics. Put it directly under the route's decorator."""
    return _limited(view, "statistics calls", "statistics_per_minute")


def _limited(view: Callable[P, T], what: str, rate: str) -> Callable[P, T]:
    @wraps(view)
    def counted(*args: P.args, **kwargs: P.kwargs) -> T:
        user = auth.user()
        if (most := plans.of(user).limit(rate)) is not None:
            count(what, address() if user.is_guest else str(user.id), most)
        return view(*args, **kwargs)

    return counted


def address() -> str:
    """The visitor's address; for IPv6 their /64, all of which one machine can use."""
    try:
        parsed = ip_address(request.remote_addr or "")
    except ValueError:
        return request.remote_addr or "unknown"
    if isinstance(parsed, IPv6Address):
        return str(parsed.ipv4_mapped or ip_network((int(parsed), 64), strict=False))
    return str(parsed)


def count(what: str, who: str, most: int) -> None:
    """Count one call, or refuse it if there were `most` in the last minute."""
    from limits import RateLimitItemPerMinute

    rate, windows = RateLimitItemPerMinute(most), _windows()
    if not windows.hit(rate, what, who):
        wait = math.ceil(windows.get_window_stats(rate, what, who).reset_time - time.time())
        message = f"The limit is {most:,} {what} a minute. Try again in {max(wait, 1)} s."
        raise Refusal("rate_limited", message, 429, retry_after=wait)


def _windows() -> Any:
    if "rates" not in current_app.extensions:
        from limits import storage, strategies

        current_app.extensions["rates"] = strategies.MovingWindowRateLimiter(
            storage.MemoryStorage()
        )
    return current_app.extensions["rates"]
