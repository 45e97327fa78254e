"""Each parser reads or refuses a damaged sample. For a long run, see bench/fuzz.py."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fuzz import mutations
from tests.fuzz.parsers import PARSERS, REFUSALS


@pytest.mark.parametrize("name", PARSERS)
def test_a_damaged_sample_is_read_or_refused(name):
    read, sample, is_json = PARSERS[name]
    read(sample)
    damaged = mutations.edited(sample)
    if is_json:
        damaged |= st.sampled_from(list(mutations.retyped(sample)))

    @settings(max_examples=15)
    @given(damaged)
    def attempt(data):
        with suppress(*REFUSALS):
            read(data)

    attempt()
