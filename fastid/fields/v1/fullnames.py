"""Splits a full name into first, middle and last names."""

import re

_TITLE = re.compile(r"(mr|mrs|ms|miss|mx|dr|prof|rev|sir|dame|mme|mlle)\.?", re.IGNORECASE)
_SUFFIX = re.compile(r"(jr|sr|jnr|snr|ii|iii|iv|phd|esq)\.?", re.IGNORECASE)
_PARTICLE = re.compile(
    r"(van|von|de|del|della|der|den|di|da|dos|du|la|le|ter|ten|bin|binti|ibn|el|st|mc)\.?", re.IGNORECASE
)
# Case matters: Null and Nan are surnames.
_NO_NAME = frozenset(["NULL", "null", "N/A", "n/a", "NaN", "nan", "None", "UNKNOWN", "Unknown", "unknown"])


def split_name(text: str) -> tuple[str, str, str]:
    """The first, middle and last names in "Ann Lee Roe" or "Roe, Ann Lee". One word is a last name.

    A title is dropped. A suffix such as Jr stays with the last name, since it tells father from son.
    """
    if text.strip() in _NO_NAME:
        return "", "", ""
    before, _, after = text.partition(",")
    family, given = before.split(), after.replace(",", " ").split()
    suffixes: list[str] = []
    while given and _SUFFIX.fullmatch(given[-1]):
        suffixes.insert(0, given.pop())
    while given and _SUFFIX.fullmatch(given[0]):
        suffixes.append(given.pop(0))
    if not given:
        cut = len(family) - 1
        while cut > 0 and _SUFFIX.fullmatch(family[cut]):
            cut -= 1
        while cut > 1 and _PARTICLE.fullmatch(family[cut - 1]):
            cut -= 1
        given, family = family[:cut], family[cut:]
    while given and _TITLE.fullmatch(given[0]):
        del given[0]
    return given[0] if given else "", " ".join(given[1:]), " ".join(family + suffixes)
