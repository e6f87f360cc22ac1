"""Tells a name's own words from titles, degrees and suffixes, and splits a full name into its parts."""

import re

from fastid.fields.names.scripts import HAN, HANGUL, script_of, spaced_out

# Nobody is called by one of these.
TITLES = frozenset(
    """mr mrs ms miss mx dr drs prof professor rev revd reverend hon honorable honourable
    senator congressman congresswoman herr herrn frau mme mlle monsieur madame
    mademoiselle sra srta senor senora sig dott dottssa ing dipl mag capt cpt lt sgt
    maj cmdr phd dphil esq esquire dds dmd dvm mba bsc msc llb llm cpa obe mbe cbe
    facs frcs frcp pharmd""".split()
)
GENERATIONS = {
    word: mark
    for mark, words in zip(
        "1234",
        ("sr snr senior pere", "jr jnr junior ii 2nd filho fils", "iii 3rd neto", "iv 4th"),
        strict=True,
    )
    for word in words.split()
}
LONE_GENERATIONS = frozenset(["sr", "snr", "jr", "jnr", "iii"])

# These are names as well, so they count as titles only before a full name, or with a full stop.
_BEFORE = frozenset(
    """sir dame lord lady don dona doctor father fr sister pastor rabbi imam judge general
    gen col colonel major rep sen sr haji hajji hajj mullah maulavi maulana mawlawi
    sheikh shaykh shri sri smt dato datuk""".split()
)
# And these only after a comma, or with a full stop.
_AFTER = frozenset(
    "md do rn np pa jd ba bs ma ms mp qc kc od ret".split()
)  # after a comma, or with full stops
_PARTICLES = frozenset(
    """van von vom zu de del della delle der den di da das do dos du la le las los ter ten
    op af bin binti bint ibn ben abu el al ul st mc mac y""".split()
)
_PATRONYMIC = re.compile(r".{3}(вич|вна|чна|vich|vych|vna)$")
_ASIDE = re.compile(r'\(([^()]{0,60})\)|["“]([^"“”]{0,60})["”]')
_DOUBLE_FAMILIES = frozenset("欧阳 歐陽 司马 司馬 诸葛 諸葛 上官 司徒 남궁 황보 선우 제갈".split())
_NOTHING = frozenset(["NULL", "null", "N/A", "n/a", "NaN", "nan", "None"])  # Null and Nan are surnames.


def own_words(words: list[str]) -> tuple[list[str], str]:
    """The tidied words of one part of a name without titles and suffixes, and its generation's mark."""
    kept, generation = list[str](), "."
    for word in words:
        if word in GENERATIONS and (kept or word in LONE_GENERATIONS):
            is_senor = word == "sr" and not kept and len(words) > 1
            generation = generation if is_senor else GENERATIONS[word]
        elif word not in TITLES:
            kept.append(word)
    return kept[:-1] if kept[1:] and kept[-1] == "md" else kept, generation


def split_name(text: str, *, family_first: bool = False) -> tuple[str, str, str]:
    """The given, middle and family name. Titles and degrees go, and a suffix joins the family name.

    Without a comma the family name comes last, unless capitals, a patronymic, the script or
    `family_first` say otherwise.
    """
    if text.strip() in _NOTHING:
        return "", "", ""
    asides = [a or b for a, b in _ASIDE.findall(text)]
    pieces = [piece.split() for piece in _ASIDE.sub(" ", spaced_out(text)).split(",")]
    n_words, suffixes = sum(map(len, pieces)), []
    for number, words in enumerate(pieces):
        is_afterword = number > 1 or (number == 1 and len(pieces[0]) > 1 and len(words) == 1)
        kept: list[str] = []
        for word in words:
            key, dotted = word.replace(".", "").lower(), "." in word and n_words > 2
            follows = bool(kept or (number and (len(words) == 1 < len(pieces[0]) or key in LONE_GENERATIONS)))
            if key in GENERATIONS and follows and (n_words > 2 or key in LONE_GENERATIONS):
                suffixes.append(word)
            elif key in _AFTER and (
                (is_afterword and word != word.title()) or (dotted and kept and word.count(".") < 2)
            ):
                continue
            elif key not in TITLES and not (key in _BEFORE and (dotted or (not kept and len(words) > 2))):
                kept.append(word)
        words[:] = kept
    family, *rest = [words for words in pieces if words] or [[]]
    given = [word for words in rest for word in words]
    if not given:
        given, family = _parted(family, dotted=text != spaced_out(text), family_first=family_first)
    return " ".join(given[:1]), " ".join(given[1:] + asides), " ".join(family + suffixes)


def _parted(words: list[str], *, dotted: bool, family_first: bool) -> tuple[list[str], list[str]]:
    """The given names and the family name."""
    if words and not dotted and not words[0].isascii() and script_of(words[0][0]) in (HAN, HANGUL):
        if len(words) == 1 and 2 <= len(name := words[0]) <= 4:
            cut = 2 if len(name) == 4 or (name[:2] in _DOUBLE_FAMILIES and len(name) > 2) else 1
            return [name[cut:]], [name[:cut]]
        if len("".join(words)) <= 5 and len(words[0]) <= 2:
            return words[1:], words[:1]
    if len(words) == 3 and _PATRONYMIC.search(words[2].lower()) and not _PATRONYMIC.search(words[1].lower()):
        return words[1:], words[:1]
    capitals = [word for word in words if word.isupper() and len(word.replace(".", "")) > 2]
    if capitals and any(word.istitle() and len(word) > 2 for word in words):
        return [word for word in words if word not in capitals], capitals
    if family_first:
        cut = 1
        while cut < len(words) - 1 and words[cut - 1].lower().rstrip(".") in _PARTICLES:
            cut += 1
        return words[cut:], words[:cut]
    cut = len(words) - 1
    while cut > 1 and words[cut - 1].lower().rstrip(".") in _PARTICLES:
        cut -= 1
    return words[: max(cut, 0)], words[max(cut, 0) :]
