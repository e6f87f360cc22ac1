SYMBOLS: list[str]
SCRIPT_LIMIT: int
