"""A body that is sent in chunks, with no stated length, is held to the same limits."""


def test_too_much_json_is_refused_as_too_large_and_not_as_invalid(api, site):
    def body(padding):
        yield from (b" " * 1000 for _ in range(padding))
        yield b'{"url": "%s", "fetch": false}' % site.url().encode()

    assert api.post("short-urls", data=body(900)).status_code == 200
    assert api.post("short-urls", data=body(1100)).json()["code"] == "too_large"
    bytewise = api.post("short-urls", data=(b" " for _ in range(56_000)))
    assert "too many small chunks" in bytewise.json()["error"]
