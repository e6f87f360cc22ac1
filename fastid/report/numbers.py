"""Numbers as people read them."""


def percent(share: float) -> str:
    """With enough digits that only none is 0%, and only all is 100%."""
    if share <= 0 or share >= 1:
        return f"{share:.0%}"
    edge = min(share, 1 - share)
    if edge < 0.0001:
        return "under 0.01%" if share < 0.5 else "over 99.99%"
    return f"{share:.2%}" if edge < 0.01 else f"{share:.1%}"


def between(low: float, high: float) -> str:
    return f"up to {percent(high)}" if low < 0.0001 else f"{percent(low)} to {percent(high)}"


def figure(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.4f}"


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"
