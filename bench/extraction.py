"""Accuracy on labelled real pages, and pages per CPU second beside trafilatura."""

import gzip
import runpy
import time
from dataclasses import asdict
from types import SimpleNamespace

from trafilatura import extract_metadata

import parsing
from bench.harness import cpu_seconds, linkloupe, report, shared
from extract.preview import preview

ROUNDS = 7


def load():
    folder = shared("pages")
    scorer = SimpleNamespace(**runpy.run_path(folder / "score.py"))
    pages = scorer.read_lines(folder / "expected.jsonl")
    for page in pages:
        page["body"] = gzip.decompress((folder / f"{page['name']}.html.gz").read_bytes())
        page.setdefault("content_type", "text/html")
    return scorer, pages


def accuracy(scorer, pages, answers):
    marks = [
        scorer.is_right(field, answer[field], acceptable)
        for page, answer in zip(pages, answers, strict=True)
        for field, acceptable in page["fields"].items()
    ]
    return f"{sum(marks) / len(marks):.1%}"


def ours(page):
    return asdict(preview(parsing.parse(page["body"], page["url"], page["content_type"])))


def peer(page):
    return extract_metadata(page["body"], page["url"], extensive=False)


def through(api):
    def post(page):
        headers = {"Content-Type": page["content_type"]}
        answer = api.post(
            "preview", params={"url": page["url"]}, data=page["body"], headers=headers
        )
        answer.raise_for_status()
        return answer.json()

    return post


def pages_per_second(contenders, pages):
    """Rounds are interleaved, so that a busy spell costs every contender alike."""
    spent = dict.fromkeys(contenders, 0.0)
    for _ in range(ROUNDS):
        for name, (extract, clock) in contenders.items():
            start = clock()
            for page in pages:
                extract(page)
            spent[name] += clock() - start
    return {name: ROUNDS * len(pages) / seconds for name, seconds in spent.items()}


def main():
    scorer, pages = load()
    with linkloupe() as (server, api):
        contenders = {
            "trafilatura": (peer, time.process_time),
            "in process": (ours, time.process_time),
            "POST preview": (through(api), lambda: cpu_seconds(server.process.pid)),
            "decoding and parsing alone": (
                lambda page: parsing.parse(page["body"], page["url"], page["content_type"]),
                time.process_time,
            ),
        }
        answers = {name: list(map(extract, pages)) for name, (extract, _) in contenders.items()}
        rates = pages_per_second(contenders, pages)
    measured = ("in process", "POST preview")
    rows = [(f"accuracy, {n}", accuracy(scorer, pages, answers[n]), "96%") for n in measured]
    targets = {"in process": "2x", "POST preview": "2.5x"}
    for name, rate in rates.items():
        result = f"{rate:.0f} ({rate / rates['trafilatura']:.1f}x)"
        rows.append((f"pages per CPU second, {name}", result, targets.get(name, "")))
    report(f"Extraction on {len(pages)} real pages", rows)


if __name__ == "__main__":
    main()
