"""Users' regular expressions, run by RE2 in linear time. Python's own could stall the server."""

import re
from collections.abc import Callable

Compile = Callable[[str], re.Pattern[str]]

ERRORS = (re.error, OverflowError, RecursionError, ValueError)  # How compiling can fail.


def compile(pattern: str) -> re.Pattern[str]:
    import re2  # Late, as few sites have such an exclusion.

    options = re2.Options()
    options.log_errors, options.max_mem = False, 1_000_000
    try:
        compiled: re.Pattern[str] = re2.compile(pattern, options)
    except (re2.error, UnicodeError) as error:
        raise re.error(str(error)) from None
    return compiled


def is_unsupported(pattern: str) -> bool:
    """Whether the command would read it as a regular expression, and an audit cannot."""
    return _compiles(re.compile, pattern) and not _compiles(compile, pattern)


def _compiles(engine: Compile, pattern: str) -> bool:
    try:
        engine(pattern)
    except ERRORS:
        return False
    return True
