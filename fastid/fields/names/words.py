"""Tells a name's own words from titles, degrees and suffixes, and splits a full name into its parts."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile

from fastid.fields.folding import mended
from fastid.fields.names.nicknames import nickname_families
from fastid.fields.names.scripts import HAN, HANGUL, script_of, spaced_out

# Nobody is called by one of these.
_TITLES = frozenset(
    """mr mrs ms miss mx dr drs prof professor rev revd reverend hon honorable honourable
    senator congressman congresswoman herr herrn frau mme mlle monsieur madame
    mademoiselle sra srta senor senora sig dott dottssa ing dipl mag capt cpt lt sgt
    maj cmdr phd dphil esq esquire dds dmd dvm mba bsc msc llb llm cpa obe mbe cbe
    adv facs frcs frcp pharmd""".split()
)

# These are names as well, so they count as titles only before a full name, or with a full stop.
_BEFORE = frozenset(
    """sir dame lord lady don dona doctor father fr sister pastor rabbi imam judge general
    gen col colonel major rep sen sr haji hajji hajj mullah maulavi maulana mawlawi
    sheikh shaykh shri sri smt dato datuk""".split()
)
# And these only after a comma, or with a full stop.
_AFTER = frozenset("md do rn np pa jd ba bs ma ms mp qc kc od ret".split())
_PARTICLES = frozenset(
    """van von vom zu de del della delle der den di da das do dos du la le las los ter ten
    op af bin binti bint ibn ben abu el al ul st mc mac y""".split()
)
_PATRONYMIC = re.compile(r".{3}(вич|вна|чна|vich|vych|vna)$")
_ASIDE = re.compile(r'\(([^()]{0,60})\)|["“]([^"“”]{0,60})["”]')
_INITIAL = re.compile(r"[A-Za-z]\.?")
_AFTER_INITIAL = re.compile(r"(?<=\b[A-Za-z]\.)")
_CONSONANTS = re.compile(r"(?!(?:NG|MC|ST|WM|MD)$)[B-DF-HJ-NP-TV-XZ]{2,3}")
_CAPITALS = re.compile(
    r"(?!(?:NG|LI|LU|WU|XU|HU|HO|MA|YU|HE|SU|DE|LE|LA|DI|DA|DU|DO|AL|EL|VU|VO|OH|KO|LO|YI|NA)$)[A-Z]{2}"
)
_DOUBLE_FAMILIES = frozenset("欧阳 歐陽 司马 司馬 诸葛 諸葛 上官 司徒 남궁 황보 선우 제갈".split())
_NOTHING = frozenset(["NULL", "null", "N/A", "n/a", "NaN", "nan", "None"])  # Null and Nan are surnames.


@dataclass(frozen=True)
class NameWords:
    titles: frozenset[str] = _TITLES
    before: frozenset[str] = _BEFORE
    after: frozenset[str] = _AFTER
    # The suffixes of each generation, and those of them that are nobody's name
    generations: tuple[str, ...] = (
        "sr snr senior pere",
        "jr jnr junior ii 2nd filho fils",
        "iii 3rd neto",
        "iv 4th",
    )
    lone_generations: frozenset[str] = frozenset(["sr", "snr", "jr", "jnr", "iii"])
    particles: frozenset[str] = _PARTICLES
    double_families: frozenset[str] = _DOUBLE_FAMILIES
    nothing: frozenset[str] = _NOTHING

    @cached_property
    def _generation_of(self) -> dict[str, str]:
        return {word: str(mark) for mark, words in enumerate(self.generations, 1) for word in words.split()}

    def own_words(self, words: list[str]) -> tuple[list[str], str]:
        """The tidied words of one part of a name without titles and suffixes, and its generation's mark."""
        kept, generation = list[str](), "."
        for word in words:
            if word in self._generation_of and (kept or word in self.lone_generations):
                is_senor = word == "sr" and not kept and len(words) > 1
                generation = generation if is_senor else self._generation_of[word]
            elif word not in self.titles:
                kept.append(word)
        return kept[:-1] if kept[1:] and kept[-1] == "md" else kept, generation

    def split_name(self, text: str, *, family_first: bool = False) -> tuple[str, str, str]:
        """The given, middle and family name. Titles and degrees go, and a suffix joins the family name.

        Without a comma the family name comes last, unless capitals, a patronymic, the script or
        `family_first` say otherwise.
        """
        if text.strip() in self.nothing:
            return "", "", ""
        text = mended(text)
        if "^" in text:  # HL7 gives the family name, the given ones and the suffix, and then titles.
            last, *others = text.split("^")[:4]
            text = f"{last}, {' '.join(others)}"
        asides = [a or b for a, b in _ASIDE.findall(text)]
        pieces = [piece.split() for piece in _ASIDE.sub(" ", spaced_out(text)).split(",")]
        n_words, suffixes = sum(map(len, pieces)), []
        for number, words in enumerate(pieces):
            is_afterword = number > 1 or (number == 1 and len(pieces[0]) > 1 and len(words) == 1)
            kept: list[str] = []
            for word in words:
                key, dotted = word.replace(".", "").lower(), "." in word and n_words > 2
                follows = bool(
                    kept or (number and (len(words) == 1 < len(pieces[0]) or key in self.lone_generations))
                )
                if (
                    key in self._generation_of
                    and follows
                    and word.count(".") < 2
                    and (n_words > 2 or key in self.lone_generations)
                ):
                    suffixes.append(word)
                elif key in self.after and (
                    (is_afterword and word != word.title()) or (dotted and kept and word.count(".") < 2)
                ):
                    continue
                elif key not in self.titles and not (
                    key in self.before and (dotted or (not kept and len(words) > 2))
                ):
                    kept.append(word)
            words[:] = kept
        family, *rest = [words for words in pieces if words] or [[]]
        given = [word for words in rest for word in words]
        if not given and len(family) == 1 and suffixes == ["JR"]:  # Nobody is known by a suffix alone.
            family, suffixes = family + suffixes, []
        is_mixed = not text.isupper()
        given = [each for word in given for each in _apart(word, is_mixed)]
        if not given:
            family = [each for word in family for each in _apart(word, is_mixed and len(family) > 1)]
            given, family = self._parted(family, dotted=text != spaced_out(text), family_first=family_first)
        return " ".join(given[:1]), " ".join(given[1:] + asides), " ".join(family + suffixes)

    def _parted(self, words: list[str], *, dotted: bool, family_first: bool) -> tuple[list[str], list[str]]:
        """The given names and the family name."""
        if words and not dotted and not words[0].isascii() and script_of(words[0][0]) in (HAN, HANGUL):
            if len(words) == 1 and 2 <= len(name := words[0]) <= 4:
                cut = 2 if len(name) == 4 or (name[:2] in self.double_families and len(name) > 2) else 1
                return [name[cut:]], [name[:cut]]
            if len("".join(words)) <= 5 and len(words[0]) <= 2:
                return words[1:], words[:1]
        if (
            len(words) == 3
            and _PATRONYMIC.search(words[2].lower())
            and not _PATRONYMIC.search(words[1].lower())
        ):
            return words[1:], words[:1]
        capitals = [word for word in words if word.isupper() and len(word.replace(".", "")) > 2]
        if capitals and any(word.istitle() and len(word) > 2 for word in words):
            return [word for word in words if word not in capitals], capitals
        n_named = len(list(dropwhile(_INITIAL.fullmatch, reversed(words))))
        if (
            0 < n_named < len(words)
            and not family_first
            and not _INITIAL.fullmatch(words[0])
            and (len(words) - n_named > 1 or words[0].lower().encode() not in nickname_families())
        ):
            return words[n_named:], words[:n_named]
        if family_first:
            cut = 1
            while cut < len(words) - 1 and words[cut - 1].lower().rstrip(".") in self.particles:
                cut += 1
            return words[cut:], words[:cut]
        cut = len(words) - 1
        while cut > 1 and words[cut - 1].lower().rstrip(".") in self.particles:
            cut -= 1
        return words[: max(cut, 0)], words[max(cut, 0) :]


def _apart(word: str, is_mixed: bool) -> list[str]:
    """The initials in J.R.Roe or JRR, and among other words that are not in capitals, in AB."""
    if "." in word:
        return [part for part in _AFTER_INITIAL.split(word) if part]
    return list(word) if _CONSONANTS.fullmatch(word) or (is_mixed and _CAPITALS.fullmatch(word)) else [word]


NAME_WORDS = NameWords()
