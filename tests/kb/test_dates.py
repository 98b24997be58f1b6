import pytest

from kb.dates import plain_span, years_of
from kb.entity import Entity


@pytest.mark.parametrize(
    ("date", "years"),
    [
        ("1815-12-10", (1815, None)),
        ("+1815-12-10T00:00:00Z", (1815, None)),
        ("-0384", (-384, None)),
        ("10.12.1815", (1815, None)),
        ("10-12-1815", (1815, None)),
        ("18151210", (1815, None)),
        ("um 1750?", (1750, None)),
        ("1750/51", (1750, None)),
        ("ca. 742", (742, None)),
        ("2 April 742", (742, None)),
        ("44 v. Chr.", (-44, None)),
        ("427–347 BC", (-427, -347)),
        ("1815 - 1852", (1815, 1852)),
        ("1901-", (1901, None)),
        ("10.12.1815–27.11.1852", (1815, 1852)),
        ("4. Jh. v. Chr.", (None, None)),
        ("12/10/15", (None, None)),
        ("10.12.15", (None, None)),
        ("9999-12-31", (None, None)),
        ("18XX", (None, None)),
        ("unknown", (None, None)),
    ],
)
def test_years(date, years):
    assert years_of(date) == years


def test_only_a_span_of_years_counts_without_a_heading():
    assert plain_span("Lovelace, Ada (1815–1852)") == (1815, 1852)
    assert plain_span("Bus 1815-1852") is plain_span("(1999-1001)") is None


@pytest.mark.parametrize("shown", ["1815–1852", "1815", "427 BC–347 BC", ""])
def test_years_are_shown_as_they_are_read(shown):
    start, end = years_of(shown)
    assert Entity("a", ("A",), start_year=start, end_year=end).years == shown
