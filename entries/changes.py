"""What changed between an entry's snapshots, for its timeline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from entries.queries import contents
from entries.queries.history import Submission
from extract.problems import Problem, problems
from extract.share import TAGS, Facts
from models import Preview, Snapshot, Status

_PREVIEW_LABELS = {
    "title": "Title",
    "description": "Description",
    "image": "Image",
    "site_name": "Site name",
    "author": "Author",
    "published": "Published",
    "language": "Language",
}


class FieldChange(NamedTuple):
    label: str
    old: str | None
    new: str | None  # The same as `old` for a new picture at the same address.


@dataclass(frozen=True, slots=True)
class Changes:
    fields: Sequence[FieldChange]
    tags: Sequence[str] = ()  # Such as "og:url added".
    fixed: Sequence[Problem] = ()
    new: Sequence[Problem] = ()

    def __bool__(self) -> bool:
        return bool(self.fields or self.tags or self.fixed or self.new)


def of(submissions: Sequence[Submission]) -> list[Changes | None]:
    """For each submission, what changed since the last good snapshot, if there is a new one."""
    pairs = [
        (it.previous, it.snapshot)
        if it.previous and it.snapshot.status is Status.READY and it.previous.id != it.snapshot.id
        else None
        for it in submissions
    ]
    stored = contents.share_facts(snapshot.id for pair in pairs for snapshot in pair or ())
    facts = {snapshot_id: Facts.from_json(value) for snapshot_id, value in stored.items()}
    return [_compare(*pair, facts) if pair else None for pair in pairs]


def _compare(before: Snapshot, after: Snapshot, facts: dict[int, Facts]) -> Changes:
    old, new = facts.get(before.id), facts.get(after.id)
    fields = list(_fields(before, after, old, new))
    if old is None or new is None:
        return Changes(fields)
    if old.disallowed is None or new.disallowed is None:  # One of them does not know robots.txt.
        old, new = (replace(it, disallowed=None, robots_error=None) for it in (old, new))
    was, now = problems(old), problems(new)
    return Changes(fields, list(_tags(old, new)), _only_in(was, now), _only_in(now, was))


def _fields(
    before: Snapshot, after: Snapshot, was: Facts | None, now: Facts | None
) -> Iterator[FieldChange]:
    for name, label in _PREVIEW_LABELS.items():
        old, new = (getattr(it.preview or Preview(), name) for it in (before, after))
        if old != new:
            yield FieldChange(label, old, new)
    # A stored picture's name changes with its bytes. But 0.1.0, which never asked for robots.txt,
    # encoded pictures otherwise, so after one of its snapshots the originals must differ too.
    encoded_otherwise = was and was.disallowed is None and was.robots_error is None
    names = {image.source: image.name for image in before.images}
    for image in after.images:
        changed = names.get(image.source, image.name) != image.name
        if changed and encoded_otherwise and was and now:
            changed = was.image(image.source) != now.image(image.source)
        if changed:
            yield FieldChange("Image", image.source, image.source)
    old, new = (" ".join(image.source for image in it.images[1:]) for it in (before, after))
    if old != new:
        yield FieldChange("Other images", old, new)
    if before.icon and after.icon and before.icon.name != after.icon.name:
        yield FieldChange("Icon", before.icon.source, after.icon.source)
    elif bool(before.icon) != bool(after.icon):
        yield FieldChange("Icon", *(it.icon.source if it.icon else None for it in (before, after)))
    if before.final_url != after.final_url:
        yield FieldChange("Final address", before.final_url, after.final_url)


def _tags(before: Facts, after: Facts) -> Iterator[str]:
    for name in TAGS:
        old, new = (it.tags[name].value if name in it.tags else None for it in (before, after))
        if old != new:
            verb = "added" if old is None else "removed" if new is None else "changed"
            yield f"{'<title>' if name == 'title' else name} {verb}"


def _only_in(some: list[Problem], others: list[Problem]) -> list[Problem]:
    """The problems that some platform has in the first list, and not in the second."""
    known = {(problem.code, key) for problem in others for key in problem.platforms}
    return [it for it in some if any((it.code, key) not in known for key in it.platforms)]
