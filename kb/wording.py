"""Numbers in messages."""


def counted(number: float, one: str, many: str = "") -> str:
    """Such as "1 entity" and "1,200 entities". By default the plural adds an s."""
    return f"{round(number):,} {one if round(number) == 1 else many or f'{one}s'}"
