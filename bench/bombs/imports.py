"""Files to import, in each format, and archives."""

import gzip
import io
import zipfile

from bench.bombs.trial import case, filled, packed

LARGEST = 50_000_000  # Just within the limit of a file.
URL = b"http://a.test/"
HEAD = b'{"linkloupe_archive":1}\n'


def bring_in(trial, files):
    for what, make in files.items():
        trial.refuse(what, trial.api.post, "import?dry_run=true", data=make())


@case()
def packed_files(trial):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("links.csv", bytes(200_000_000))
    bring_in(trial, {"zip": file.getvalue, "gzip": lambda: packed(URL + b"\n", 3000)})


@case()
def json_imports(trial):
    item = b'[{"url":"%s",' % URL
    bring_in(
        trial,
        {
            "nested": lambda: b"[" * LARGEST,
            "a long number": lambda: item + b'"clicks":%s}]' % (b"9" * 5000),
            "a long text": lambda: filled(b"a", LARGEST, item + b'"title":"'),
            "an item of lists": lambda: filled(b"[],", LARGEST, item + b'"tags":['),
            "an item of short URLs": lambda: filled(
                b"{},", 7_000_000, item + b'"short_urls":[', b"{}]}]"
            ),
            "empty lists": lambda: filled(b"[],", LARGEST, b"["),
            "empty folders": lambda: filled(b"{},", LARGEST, b'{"children":['),
            "too many items": lambda: filled(b'"%s",' % URL, LARGEST, b"["),
            "too many in a tree": lambda: filled(b'{"url":1},', LARGEST, b'{"children":['),
        },
    )


@case()
def bookmarks(trial):
    start = b"<!DOCTYPE NETSCAPE-Bookmark-file-1><DL><DT>"
    link = b'<DT><A HREF="%s">' % URL
    bring_in(
        trial,
        {
            "nested folders": lambda: filled(b"<DL>", LARGEST, start),
            "an open tag": lambda: filled(b"a=b ", LARGEST, start + b"<A "),
            "an open comment": lambda: filled(b"<!--", LARGEST, b"<posts>"),
            "a note of brackets": lambda: filled(b"<&", LARGEST, start + link + b"</A><DD>"),
            "too many": lambda: filled(link, LARGEST, start),
            "too many posts": lambda: filled(b"<post>", LARGEST, b"<posts>"),
        },
    )


@case()
def tables_and_lists(trial):
    head = b"url,title,tags\n"
    bring_in(
        trial,
        {
            "one line": lambda: filled(b"a", LARGEST),
            "blank lines": lambda: filled(b"\n", LARGEST, URL),
            "blank rows": lambda: filled(b",,\n", LARGEST, head),
            "an open quote": lambda: filled(b"a\n", LARGEST, head + b'"'),
            "a million columns": lambda: filled(b",a", 2_000_000, b"url", b"\n" + URL),
            "a row of commas": lambda: filled(b",", 7_000_000, head + URL),
            "a cell of tags": lambda: filled(b"a|", 3_900_000, head + URL + b",,"),
            "a line of addresses": lambda: filled(URL + b" ", 7_000_000),
            "too many rows": lambda: filled(URL + b",a,b\n", LARGEST, head),
            "too many addresses": lambda: filled(URL + b"\n", LARGEST),
        },
    )


@case()
def archives(trial):
    entries = HEAD + b'{"table":"entries","columns":["id","url","domain","submitted_at"]}\n'
    spaces = b"[1,2,3,4" + b" " * 900_000 + b"]\n"
    bring_in(
        trial,
        {
            "a line of 3 GB": lambda: packed(b" ", 3000, HEAD),
            "a nested line": lambda: packed(b"[", 15, HEAD),
            "a line of lists": lambda: gzip.compress(
                filled(b"[],", 16 * 10**6, HEAD + b"[", b"1]")
            ),
            "a million columns": lambda: gzip.compress(
                filled(b'"id",', 5_000_000, HEAD + b'{"table":"entries","columns":[', b'"id"]}\n')
            ),
            "3 GB of spaces in rows": lambda: packed(spaces, 3400, entries),
            "3 GB of faulty rows": lambda: packed(b"[1,2,3,4]\n", 3000, entries),
            "3 GB of headings": lambda: packed(entries[len(HEAD) :], 3000, HEAD),
        },
    )
