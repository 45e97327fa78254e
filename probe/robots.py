"""Reading a robots.txt."""

import re
from collections.abc import Iterable

from protego import Protego

MAX_BYTES = 512 * 1024

_AGENT_LINE = re.compile(r"\s*+user[\s-]*+agent\s*+:?\s*+([^#]++)", re.IGNORECASE)


def parse(body: bytes, agents: Iterable[str]) -> Protego:
    """The rules for these agents. It is CPU work: a file may hold 30,000.

    Protego stores a group's rules once for each agent that it names, which for one file can take
    gigabytes. So all other agents are given one name.
    """
    ours = "".join(f" {agent.lower()}" for agent in agents)

    def renamed(line: str) -> str:
        if not (found := _AGENT_LINE.match(line)) or found[1].strip() == "*":
            return line
        name = found[1].strip().lower().replace("*", "")
        return f"User-agent: {name if name and f' {name}' in ours else '-'}"

    lines = body.decode("utf-8-sig", "replace").splitlines()
    return Protego.parse("\n".join(map(renamed, lines)))
