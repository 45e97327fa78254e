"""Rate limits from a user's plan, counted by account, and by address for guests."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from accounts import auth, plans
from web import rates

P = ParamSpec("P")
T = TypeVar("T")


def submissions(view: Callable[P, T]) -> Callable[P, T]:
    """Limit a view that starts one fetch. Put it directly under the route's decorator."""
    return _limited(view, "submissions", "submissions_per_minute")


def count_submission(fetches: int = 1) -> None:
    """Count a fetch, for a view that may be answered without any."""
    _count("submissions", "submissions_per_minute", fetches)


def statistics(view: Callable[P, T]) -> Callable[P, T]:
    """Limit an API view that gives statistics. Put it directly under the route's decorator."""
    return _limited(view, "statistics calls", "statistics_per_minute")


def batch(fetches: int) -> None:
    """Count each fetch of a guest's batch. An account's batch counts as one submission."""
    if auth.user().is_guest and fetches:
        count_submission(fetches)


def _limited(view: Callable[P, T], what: str, rate: str) -> Callable[P, T]:
    @wraps(view)
    def counted(*args: P.args, **kwargs: P.kwargs) -> T:
        _count(what, rate)
        return view(*args, **kwargs)

    return counted


def _count(what: str, rate: str, calls: int = 1) -> None:
    user = auth.user()
    if (limit := plans.for_user(user).limit(rate)) is not None:
        rates.count(what, rates.address() if user.is_guest else str(user.id), limit, calls)
