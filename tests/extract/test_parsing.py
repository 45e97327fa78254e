import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import html_tree
import parsing
from extract import audit, images, links, preview, share

URL = "http://example.com/a/b"


def parse(html, content_type="text/html; charset=utf-8"):
    return parsing.parse(html.encode() if isinstance(html, str) else html, URL, content_type)


def read_everything(document):
    found = links.links(document)
    audit.audit(document, found)
    images.candidates(document)
    images.icons(document)
    preview.oembed_url(document)
    preview.refresh_target(document)
    share.facts(document, None, [])
    return preview.preview(document), found


@pytest.mark.parametrize(
    ("head", "encoding", "content_type", "title"),
    [
        ('<meta charset="Shift_JIS">', "shift_jis", "text/html", "東京の天気"),
        ("", "cp1251", "text/html; charset=windows-1251", "Погода в Москве"),
        ('<meta charset="latin1">', "utf-8", "text/html; charset=utf-8", "Grüße"),
        ("", "utf-8", None, "Grüße"),
        ("", "utf-8-sig", "text/html; charset=latin1", "Grüße"),
        ("", "utf-16", None, "Grüße"),
        ("", "utf-8", "text/html; charset=nonsense", "Grüße"),
    ],
)
def test_the_encoding_is_found_as_a_browser_finds_it(head, encoding, content_type, title):
    document = parse(f"{head}<title>{title}</title>".encode(encoding), content_type)
    assert document.title == title
    assert document.tree("body").text() == ""


def test_a_page_cut_inside_a_character_is_still_read():
    assert parse("<title>Grüße</title><p>é".encode()[:-1]).title == "Grüße"


def test_what_follows_the_closing_tag_counts():
    document = parse('<html><body></body></html><meta name="author" content="Ada"><h1>Late</h1>')
    assert document.meta["author"] == ["Ada"]
    assert document.tree("body h1").text() == "Late"


@pytest.mark.parametrize("rest", ["", "then <div>more</div>"])
def test_content_is_in_the_body_though_its_tag_is_left_out(rest):
    document = parse(f"<title>T</title><nav>Menu</nav> <main><h1>Text</h1></main> {rest}")
    assert [child.tag for child in document.root.find("head")] == ["title"]
    words = ["Menu", "Text", "then", "more"]
    assert document.tree("body").text().split() == words[: 4 if rest else 2]


def test_the_head_ends_at_the_first_content():
    document = parse("<title>T</title><main>A</main><noscript><a href=/b>B</a></noscript><nav>")
    assert [child.tag for child in document.root.find("body")] == ["main", "noscript", "nav"]


def test_a_template_is_inert_but_a_shadow_root_is_not():
    document = parse(
        '<template><meta name="author" content="x"><template><p>y</p></template></template>'
        '<template shadowrootmode="open"><p>shown</p></template>'
    )
    assert "author" not in document.meta
    assert document.tree("p").text() == "shown"


@pytest.mark.parametrize(
    ("base", "expected"),
    [
        ('<base target="_top"><base href="/s/"><base href="/t/">', "http://example.com/s/"),
        ('<base href="javascript:void(0)">', URL),
        ('<base href="http://[">', URL),
    ],
)
def test_the_first_usable_base_counts(base, expected):
    assert parse(base).base_url == expected


@pytest.mark.parametrize(
    "source",
    [
        '{"name": "x"}',
        '[{"name": "x"}]',
        '{"@graph": [{"name": "x"}]}',
        '//<![CDATA[\n{"name": "x"};\n//]]>',
        '{"name": "x", "tags": ["a",],}',
        '{"name": "x", "text": "two\nlines"}',
    ],
)
def test_json_ld_is_read_in_its_sloppy_forms(source):
    nodes = parse(f'<script type="application/ld+json">{source}</script>').json_ld
    assert nodes[-1]["name"] == "x"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("0; url=/next", (0, "http://example.com/next")),
        ("5;URL='next?a=1'", (5, "http://example.com/a/next?a=1")),
        ("0.5, /next", (0, "http://example.com/next")),
        ("30", (30, URL)),
        ("soon", None),
    ],
)
def test_a_meta_refresh_gives_its_delay_and_target(content, expected):
    assert parse(f'<meta http-equiv="Refresh" content="{content}">').refresh == expected


@pytest.mark.parametrize("depth", [300, 2046, 2047, 100_000])
def test_nothing_is_lost_after_deep_nesting(depth):
    page = "<div>" * depth + '<meta property="og:title" content="Deep"><a href="/end">End</a>'
    card, found = read_everything(parse(page))
    assert card.title == "Deep"
    assert [link.text for link in found] == ["End"]


def test_a_long_script_is_not_taken_for_a_tag():
    script = "if (a<b) {" + " go();" * 5000 + "}"
    assert parse(f"<script>{script}</script><p>Text</p>").tree("script")[0].text == script


def test_the_tree_stops_at_the_limit_on_tags(monkeypatch):
    monkeypatch.setattr(html_tree, "MAX_TAGS", 100)
    assert len(parse("<br>" * 1000).tree("br")) == 100


PIECES = st.sampled_from(
    [
        *(f"<{tag}>" for tag in ("p", "h1", "svg", "title", "template", "form", "article", "!--")),
        *(f"</{tag}>" for tag in ("p", "h1", "html", "body", "script", "title", "a")),
        '<meta property="og:image" content="',
        '<meta name="author" content="',
        '<meta name="date" content="',
        '<meta http-equiv="refresh" content="0;url=',
        '<span itemprop="author" class="byline date">',
        '<script type="application/ld+json">',
        '<link rel="icon" href="',
        '<base href="',
        '<a rel="author" href="',
        '<img srcset="',
        "<input type=password>",
        '">',
        "By ",
        "http://",
        "2020-02-30",
        "&#xD800;&#0;",
        "A sentence that is long enough to be taken for the prose of this page, and then some. ",
    ]
)
JSON = st.recursive(
    st.none() | st.integers() | st.text() | st.sampled_from(["Article", "WebSite", "\ud800"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["@type", "@id", "@graph", "author", "name", "image", "url"]), inner
        )
    ),
    max_leaves=10,
)


def assert_sound(card, found):
    for text in (card.title, card.description, card.site_name, card.author):
        assert text is None or (text.encode() and len(text) <= 500 and "\n" not in text)
    assert card.image is None or card.image.startswith(("http://", "https://"))
    assert len({link.url for link in found}) == len(found)


@settings(max_examples=200)
@given(
    st.lists(PIECES.map(str.encode) | st.binary(max_size=8), max_size=40).map(b"".join),
    st.sampled_from([None, "text/html; charset=utf-8", "text/html; charset=sjis"]),
)
def test_any_bytes_give_a_sound_preview(body, content_type):
    assert_sound(*read_everything(parse(body, content_type)))


@given(st.fixed_dictionaries(dict.fromkeys(["author", "image", "headline", "publisher"], JSON)))
def test_any_json_ld_gives_a_sound_preview(node):
    source = json.dumps({"@type": "Article", **node})
    assert_sound(*read_everything(parse(f'<script type="application/ld+json">{source}</script>')))


def test_a_page_built_to_exhaust_the_parser_is_read_only_at_its_opening():
    attributes = " ".join(f'a{n}=">"' for n in range(100_000))
    body = f"<title>Kept</title><p {attributes}><h1>Never reached</h1>".encode()
    document = parsing.parse(body, "https://example.com/")
    assert document.title == "Kept"
    assert not document.tree("h1")


@pytest.mark.parametrize("control", ["\x01", "\x0c", "\uffff", "&#1;"])
def test_a_control_character_in_a_page_with_no_body_tag_loses_no_text(control):
    page = f"<title>A</title><main>One</main>two{control}three<p>four"
    body = parsing.parse(page.encode(), "https://example.com/").root.find("body")
    assert [text.split() for text in body.itertext()] == [["One"], ["two", "three"], ["four"]]
