"""What the bombs, kills and fuzzing in bench/ found, at a small size."""

import gzip
import io
import json
import threading
import tracemalloc
from pathlib import Path

import pytest
from click.testing import CliRunner
from PIL import Image

import db
from commands.check import command
from extract import bounded_json, documents, links
from models import Link, LinkKind, Refusal
from monitors import json_paths
from probe import client, images, robots
from probe.crawl import Crawl
from probe.scope import Scope
from probe.site import Site
from probe.stylesheets import Stylesheets
from runtime import chunks, cpu
from shorturls import geoip, qr_codes
from tests.support import archives
from tests.support.mmdb import mmdb
from tests.support.site import Reply, anchors
from transfer import files
from transfer.archive import file as archive_file
from transfer.report import Report
from web import addresses


def entries(count):
    return b"<urlset>" + b"".join(b"<url><loc>/%d</loc></url>\n" % n for n in range(count))


def test_a_sitemap_is_read_in_pieces_and_none_of_its_entries_is_lost(monkeypatch):
    monkeypatch.setattr(documents, "_PIECE", 37)
    pieces = list(documents.sitemap(io.BytesIO(entries(200))))
    assert max(map(len, pieces)) <= 2
    assert [it for piece in pieces for it in piece] == [("url", f"/{n}", n + 1) for n in range(200)]


@pytest.mark.parametrize("piece", [7, 37, 2**14])
@pytest.mark.parametrize(
    ("entry", "address"),
    [
        ("<loc>/?a=1&b=2</loc>", "/?a=1&b=2"),
        ("<loc>/?a=1&amp;b=2&#38;c&#x26;d</loc>", "/?a=1&b=2&c&d"),
        ("<loc><![CDATA[/?a=>&b=2]]></loc>", "/?a=>&b=2"),
        ("<title>Tom & Jerry's, for < 5 euros, isn't it's</title><loc>/</loc>", "/"),
    ],
)
def test_a_sitemap_is_read_past_characters_left_unescaped(monkeypatch, piece, entry, address):
    monkeypatch.setattr(documents, "_PIECE", piece)
    body = entries(3).replace(b"<loc>/1</loc>", entry.encode())
    found = [it[1] for each in documents.sitemap(io.BytesIO(body)) for it in each]
    assert found == ["/0", address, "/2"]


@pytest.mark.parametrize(
    ("name", "body", "cause"),
    [
        ("a.md", bytes(2000), "it is larger than"),
        ("a.xml.gz", gzip.compress(b"<urlset>") + gzip.compress(b" " * 2000), "it is larger than"),
        ("a.xml.gz", gzip.compress(entries(3))[:-9], "Compressed file ended"),
    ],
    ids=["large", "packed in two parts", "cut off"],
)
def test_a_check_of_a_file_that_is_not_read_ends_with_the_cause(
    tmp_path, monkeypatch, name, body, cause
):
    monkeypatch.setattr("probe.folder.source.MAX_BYTES", 1000)
    (tmp_path / name).write_bytes(body)
    result = CliRunner().invoke(command, [str(tmp_path / name), "--format", "json"])
    assert result.exit_code == 2
    assert f"{name} was not read: {cause}" in result.stderr


def test_an_archive_that_states_too_large_a_size_is_refused_before_it_is_unpacked(monkeypatch):
    monkeypatch.setattr(archive_file, "max_bytes", lambda: 9 * 2**20)
    packed = gzip.compress(b"".join(b"[%7d]\n" % n for n in range(2**20)), 1)
    with pytest.raises(Refusal, match="once unpacked"):
        next(archive_file.measure(io.BytesIO(packed)))
    with pytest.raises(Refusal, match="its end is missing"):
        list(archive_file.measure(io.BytesIO(packed[: len(packed) // 2])))


@pytest.mark.parametrize(
    ("body", "taken", "cause"),
    [
        (gzip.compress(entries(3) + b"<a/>" * 200_000), 3, "at most"),
        (gzip.compress(entries(3) + b"<a " + b"b='' " * 60_000), 3, "not a sitemap"),
        (gzip.compress(b"<a/>" * 90_000), 0, "not a sitemap"),
        (gzip.compress(entries(3))[:-9], 0, "ended before"),
    ],
    ids=["too large", "one long tag", "other XML", "cut off"],
)
def test_a_sitemap_that_is_not_read_to_its_end_gets_a_notice(site, monkeypatch, body, taken, cause):
    monkeypatch.setattr(documents, "MAX_SITEMAP_BYTES", 2**19)
    site["/sitemap.xml"] = Reply(body)
    read = Site(client.shared(), site.url(), str, obey=True)
    assert len(list(read.listed())) == taken
    assert cause in read.notices[0]


def test_a_crawl_reads_no_more_pages_once_it_has_its_most_links(site):
    site["/"] = lambda request: anchors(*(f"/?{request.target[2:]}{n}" for n in range(5)))
    crawl = Crawl(client.shared(), Scope([site.url()]), depth=9, max_links=12)
    crawl.run()
    assert (len(crawl.results.pages), len(crawl.results.findings)) == (3, 15)
    assert crawl.limited and not crawl.results.pending()
    assert "12 different links" in crawl.results.notices[0]


def test_no_more_style_sheets_are_read_once_they_have_given_a_pages_fill(site, monkeypatch):
    monkeypatch.setattr(links, "LIMIT", 10)
    site["/a.css"] = Reply("url(a)" * 6, type="text/css")
    named = [Link(site.url(f"/a.css?{n}"), "", LinkKind.STYLESHEET, True) for n in range(5)]
    sheets = Stylesheets(client.shared(), site.url(), named)
    assert len(list(sheets.read())) == 2
    assert "3 of the site's style sheets" in sheets.notices[0]


def test_costly_steps_give_others_a_turn(monkeypatch):
    pauses = []
    monkeypatch.setattr(chunks, "pause", lambda: pauses.append(1))
    monkeypatch.setattr(chunks, "_PACE_SECONDS", -1)
    monkeypatch.setattr(cpu, "STEP_SECONDS", -1)
    assert list(cpu.in_steps(map(abs, [0, -1, 2]))) == [0, 1, 2]
    assert list(map(chunks.paced(abs), [0, -1, 2])) == [0, 1, 2] and len(pauses) == 3


def test_json_with_too_many_values_is_refused_before_it_takes_memory():
    lists = b"[" + b"[]," * 300_000 + b"1]"
    tracemalloc.start()
    with pytest.raises(Refusal, match="500,000 values"):
        bounded_json.loads(lists)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * len(lists)


def test_what_stands_in_a_json_string_is_not_counted_as_values():
    values = ["\\", '",[{' * 50, "\\", "," * 50]
    assert bounded_json.loads(json.dumps(values), most=4) == values


@pytest.mark.parametrize(
    ("path", "body", "said"),
    [
        ("entries/bulk", {"action": "tag", "ids": ["a"] * 1000}, "ids.0: Not a valid integer."),
        ("reports", {"codes": [1] * 1001}, "at most 1,000, and not 1,001"),
        ("entries", {"url": "a.test"} | dict.fromkeys(map(str, range(999))), "There is more."),
        ("entries", dict.fromkeys(map(str, range(1001))), "at most 1,000 fields"),
    ],
)
def test_a_body_full_of_faults_gets_a_short_refusal(web, path, body, said):
    error = web.post(f"/api/v1/{path}", json=body).json["error"]
    assert said in error and len(error) < 300


def test_a_column_that_is_to_fill_a_list_is_refused(web):
    answer = web.post('/api/v1/import?columns={"a":[]}', data="a\nb")
    assert (answer.status_code, answer.json["code"]) == (422, "invalid_input")


@pytest.mark.parametrize("answer", ["too large", "not an object"])
def test_a_sign_on_providers_odd_answer_is_a_refusal(app, site, configure, caplog, answer):
    padded = gzip.compress(b'{"authorization_endpoint": "http://a.test"}' + b" " * 10**6)
    site["/.well-known/openid-configuration"] = {
        "too large": Reply(padded, headers={"Content-Encoding": "gzip"}),
        "not an object": "[]",
    }[answer]
    configure(oidc_issuer=site.origin, oidc_client_id="a", oidc_client_secret="b")
    assert app.test_client().get("/app/sign-in/oidc").status_code == 502


def test_a_robots_txt_takes_no_memory_for_the_agents_that_are_not_asked_about():
    agents = "".join(f"User-agent: a{n}\n" for n in range(300))
    rules = "".join(f"Disallow: /{n}/\n" for n in range(300))
    text = f"{agents}Disallow: /a\n{rules}user agent  LINK* # us\nUser-agent: b\nDisallow: /b\n"
    tracemalloc.start()
    read = robots.parse(text.encode(), ["Linkloupe"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000
    assert [read.can_fetch(path, "Linkloupe") for path in ("/a", "/b")] == [True, False]


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ("<DL>" * 11, "10 tags"),
        ("a.test" + "\r" * 11, "10 lines"),
        ("<DT><A href=a><DT><A href=b><DT><A href=c>", "2 rows"),
        ("<DL><DT><A " + "a=b " * 50_001, "never closed"),
        ("http://a.test\n" * 3, "2 rows"),
        ("url,title\n" + "a.test,b\n" * 3, "2 rows"),
        ('{"children": [{"url": 1}, {"url": 2}, {"url": 3}]}', "2 rows"),
        ('[{"url": "a.test", "tags": [' + "[]," * 300_000, "200,000 lists"),
    ],
    ids=["tags", "lines", "bookmarks", "open tag", "list", "table", "tree", "lists"],
)
def test_an_import_of_too_many_parts_is_refused_before_they_are_all_read(monkeypatch, file, cause):
    monkeypatch.setattr(files, "MAX_TAGS", 10)
    monkeypatch.setattr(files, "MAX_LINES", 10)
    monkeypatch.setattr(files, "MAX_ROWS", 2)
    with pytest.raises(Refusal, match=cause):
        next(files.read(io.BytesIO(file.encode()), files.Options(), Report(True)))


@pytest.mark.parametrize(
    ("option", "text", "cause"),
    [
        ("--baseline", "[" * 2000, "not a JSON report"),
        ("--cache", "[" * 2000, "not a cache"),
        ("--cache", '{"linkloupe_cache": {"a": {"checked_at": %s}}}' % ("9" * 400), "not a cache"),
        ("--config", "a = " + "[" * 2000, "cannot be read"),
        ("--config", "a." * 2001 + "a = 1", "2,000 dots"),
        ("--config", "tool = 1", "must be a table"),
    ],
    ids=range(6),
)
def test_a_damaged_file_of_the_command_is_refused_with_its_cause(option, text, cause):
    Path("a.md").write_text("[a](a.md)")
    Path("file").write_text(text)
    result = CliRunner().invoke(command, ["a.md", option, "file"])
    assert cause in result.output + str(result.exception)


@pytest.mark.parametrize("pattern", ["a{99999999999}", "(" * 2000, "a{%s}" % ("9" * 5000)], ids=len)
def test_an_exclusion_that_python_cannot_compile_still_matches_as_text(pattern):
    assert Scope(exclude=[pattern]).excludes(f"http://a.test/{pattern}")


def test_a_location_of_an_odd_shape_is_unknown(configure, tmp_path):
    (file := tmp_path / "odd.mmdb").write_bytes(mmdb({"country": "DE", "city": {"names": "Bonn"}}))
    configure(geoip_database=file)
    geoip.reload()
    try:
        assert geoip.locate("1.2.3.4")[1:] == ("DE", "")
    finally:
        geoip.reload()


def test_a_json_path_with_a_number_too_large_is_refused():
    with pytest.raises(Refusal, match="cannot be used"):
        json_paths.validate("$[?@ > 1e999]")


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        (b"[]\n" * 3_000_000, "300 times its size"),
        (b'{"table": "entries", "columns": ["id", "id"]}\n', "line 2 is neither"),
        (b"[" + b"[]," * 101 + b"1]\n", "over 100 values"),
    ],
    ids=["packed", "columns", "values"],
)
def test_an_archive_that_would_swell_is_refused(web, monkeypatch, rest, cause):
    monkeypatch.setattr(archive_file, "MAX_LINE_BYTES", 1000)
    monkeypatch.setattr(archive_file, "MAX_ROW_VALUES", 100)
    archive = gzip.compress(b'{"linkloupe_archive": 1}\n' + rest, 6)
    assert cause in web.post("/api/v1/import", data=archive).json["error"]


def test_an_image_of_too_many_parts_or_scans_is_unusable(monkeypatch):
    monkeypatch.setattr(images, "_MAX_READS", 1000)
    Image.new("L", (40, 40)).save(file := io.BytesIO(), "JPEG", progressive=True)
    whole = file.getvalue()
    head, mark, scan = whole[:-2].rpartition(b"\xff\xda")
    assert images.convert("", whole, images.PREVIEW)
    with pytest.raises(images.UnusableImage, match="damaged"):
        images.convert("", whole[:2] + b"\xff" * 1000 + whole[2:], images.PREVIEW)
    with pytest.raises(images.UnusableImage, match="200 progressive scans"):
        images.convert("", head + (mark + scan) * 200 + whole[-2:], images.PREVIEW)


def test_a_data_address_with_endless_parameters_is_not_read():
    with pytest.raises(Refusal, match="as a data: address"):
        qr_codes.accept_logo("data:a/b" + ";c=d" * 300 + ",a")


def test_a_form_leads_to_no_address_that_is_too_long_to_ask_for():
    assert addresses.local("/" + "a" * 9000, "/app") == "/app"


@pytest.mark.parametrize(("length", "status"), [(10, 200), (10**6, 413)])
def test_a_form_that_is_sent_in_chunks_is_not_cut_off_at_the_limit(web, length, status):
    key = web.environ_base["HTTP_AUTHORIZATION"].split()[1]
    answer = web.post(
        "/yourls-api.php",
        data={"signature": key, "action": "version", "title": "a" * length},
        headers={"Transfer-Encoding": "chunked"},
        environ_overrides={"wsgi.input_terminated": True},
    )
    assert answer.status_code == status


def test_a_form_with_countless_rows_is_refused(web, site):
    web.post("/api/v1/short-urls", json={"url": site.url(), "fetch": False})
    for path, name in (("monitors/new", "css"), ("short-urls/1/rules", "rule_url")):
        assert "over 100 rows" in web.post(f"/app/{path}", data={name: ["a"] * 101}).text


@pytest.mark.parametrize("text", ["[" * 100_001, "a" * 2_000_001], ids=len)
def test_markdown_past_its_limits_is_refused(text):
    with pytest.raises(Refusal, match="100,000 opening brackets"):
        documents.markdown(text)


def test_an_overlong_definition_is_not_read_whole_for_each_use():
    found = documents.markdown(f"[a]: /{'b' * 9000}\n\n[a] [a]").references
    assert [len(it.address) for it in found] == [4097, 4097]


def test_an_archives_import_keeps_the_write_connection_to_its_own_thread(web, site, monkeypatch):
    """Or it would fail whenever a click or a job was being stored at that moment."""
    web.post("/api/v1/short-urls", json={"url": site.url(), "fetch": False})
    archive, threads, connection = archives.export(web), set(), db.connection

    def noting():
        if (given := connection()) is db._State.writer:
            threads.add(threading.get_ident())
        return given

    monkeypatch.setattr(db, "connection", noting)
    assert web.post("/api/v1/import", data=archive).status_code == 200
    assert threads == {threading.get_ident()}
