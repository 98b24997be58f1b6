"""Two registers in which twelve people are called John Smith."""

YEARS = (1588, 1603, 1611, *range(1620, 1710, 10))
GIVEN = ("Anne", "Brian", "Clara", "David", "Edith", "Frank")
FAMILY = ("Abbot", "Baker", "Cole", "Dunn", "Ewing")


def smiths():
    """As CSV. The node `l1603`, born in that year, is to be matched with `r1603`."""
    others = [f"{given} {family}" for given in GIVEN for family in FAMILY]
    people = [(year, "John Smith") for year in YEARS] + list(enumerate(others, 1720))
    return [
        "id,name,aliases,born,died\n"
        + "\n".join(
            f"{side}{born},{name},{'The Platonist' * (born == 1603)},{born},{born + 40 + born % 23}"
            for born, name in people
        )
        for side in "lr"
    ]
