"""Gets every row of a pattern, whatever the server's row cap."""

from kb.sparql.endpoint import Endpoint
from kb.sparql.results import Row
from kb.sparql.transport import TransientError

PAGE = 200_000
SORTED_PAGE = 10_000
"""The most that Virtuoso sorts."""


def select_all(
    endpoint: Endpoint, variables: str, pattern: str, key: str, deadline: float | None = None
) -> list[Row]:
    """The distinct rows; `key` is a string expression that tells them apart.

    Rows and their count are asked for in one query, so that both see the same data. If rows are
    missing, it pages by the key's hash: servers disagree on the order of anything but ASCII.
    """
    distinct = f"SELECT DISTINCT {variables} WHERE {{ {pattern} }}"
    count = f"SELECT (COUNT(*) AS ?total) WHERE {{ {{ {distinct} }} }}"
    both = f"SELECT ?total {variables} WHERE {{ {{ {count} }} UNION {{ {distinct} }} }}"
    reply = endpoint.select(f"{both} LIMIT {PAGE}", deadline)
    rows = [row for row in reply if "total" not in row]
    if _total(reply) == len(rows):
        return rows

    size = PAGE if len(reply) == PAGE else SORTED_PAGE
    before = _total(endpoint.select(count, deadline))
    found: dict[str, Row] = {}
    last = ""
    while page := endpoint.select(
        f"SELECT DISTINCT {variables} ?key WHERE {{ {pattern} BIND(MD5({key}) AS ?key)"
        f' FILTER(?key > "{last}") }} ORDER BY ?key LIMIT {size}',
        deadline,
    ):
        newest = max(str(row.get("key", "")) for row in page)
        if not newest.isalnum() or newest <= last:
            break
        found.update((str(row["key"]), row) for row in page)
        last = newest
    # Annotators may have added or deleted some meanwhile.
    after = _total(endpoint.select(count, deadline))
    if before is None or after is None or len(found) < min(before, after):
        raise TransientError(
            f"{endpoint.location} counts a query's rows as {after} but returned {len(found)}"
        )
    return list(found.values())


def _total(rows: list[Row]) -> int | None:
    totals = (str(row["total"]) for row in rows if "total" in row)
    return next((int(total) for total in totals if total.isdigit()), None)
