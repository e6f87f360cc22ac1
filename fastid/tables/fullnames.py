"""Splits a full name into first, middle and last names."""

_TITLES = frozenset(["mr", "mrs", "ms", "miss", "mx", "dr", "prof", "rev", "sir", "dame", "mme", "mlle"])
_SUFFIXES = frozenset(["jr", "sr", "jnr", "snr", "ii", "iii", "iv", "phd", "esq"])
_PARTICLES = frozenset(
    ["van", "von", "de", "del", "della", "der", "den", "di", "da", "dos", "du", "la", "le", "ter", "ten"]
    + ["bin", "binti", "ibn", "el", "st", "mc"]
)


def split_name(text: str) -> tuple[str, str, str]:
    """The first, middle and last names in "Ann Lee Roe" or "Roe, Ann Lee". One word is a last name.

    A title is dropped. A suffix such as Jr stays with the last name, since it tells father from son.
    """
    if text.strip().lower() in ("null", "n/a", "nan", "none", "unknown"):
        return "", "", ""
    before, _, after = text.partition(",")
    family, given = before.split(), after.replace(",", " ").split()
    suffixes: list[str] = []
    while given and _is(given[-1], _SUFFIXES):
        suffixes.insert(0, given.pop())
    while given and _is(given[0], _SUFFIXES):
        suffixes.append(given.pop(0))
    if not given:
        cut = len(family) - 1
        while cut > 0 and _is(family[cut], _SUFFIXES):
            cut -= 1
        while cut > 1 and _is(family[cut - 1], _PARTICLES):
            cut -= 1
        given, family = family[:cut], family[cut:]
    while given and _is(given[0], _TITLES):
        del given[0]
    return given[0] if given else "", " ".join(given[1:]), " ".join(family + suffixes)


def _is(word: str, words: frozenset[str]) -> bool:
    return word.lower().rstrip(".") in words
