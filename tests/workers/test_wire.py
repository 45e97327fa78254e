"""What a worker packs, the server unpacks."""

import json

import pytest

from models import FetchError
from workers import wire


def test_an_error_arrives_whole():
    sent = FetchError("http_status", "Try later.", http_status=503, transient=True, retry_after=7)
    with pytest.raises(FetchError) as error:
        wire.unpack(json.loads(json.dumps(wire.pack(sent))))
    assert vars(error.value) == vars(sent)
