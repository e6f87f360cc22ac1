"""Writes a name of any script in Latin letters as it sounds, and says which script it was."""

import re
import unicodedata
import zlib
from functools import lru_cache

from fastid.fields.folding import fold

# Each has a table of letter costs. Saved models hold these numbers. The last stands for all the others.
SCRIPTS = (
    *("LATIN", "CYRILLIC", "GREEK", "ARABIC", "HEBREW", "CJK", "KATAKANA"),
    *("HANGUL", "ARMENIAN", "GEORGIAN", "DEVANAGARI", "OTHER"),
)
LATIN, HAN, HANGUL = (SCRIPTS.index(name) for name in ("LATIN", "CJK", "HANGUL"))

_ALIKE = {"HIRAGANA": "KATAKANA"} | dict.fromkeys(["BENGALI", "GURMUKHI", "GUJARATI"], "DEVANAGARI")
# Where the general tables give a letter's name, or leave out one that stands for a vowel.
_SOUNDS = dict(
    pair.split("=")
    for pair in """ντ=nd μπ=b γκ=g ου=u ού=u αι=e αί=e ει=i εί=i ג'=j צ'=ch ץ'=ch ז'=zh וו=w ה=h ו=o
    י=i א=a ע=a ב=b פ=p ף=f כ=k ח=h צ=ts ץ=ts و=o ی=i ي=i ا=a آ=a أ=a إ=i ع=a ة=a
    ى=a ئ=i ؤ=o ء= ー= ッ= っ=""".split()
)
_STARTING = {
    "ντ": "d",
    "و": "w",
    "ו": "v",
    "ی": "y",
    "ي": "y",
    "י": "y",
    "ای": "i",
    "او": "o",
    "אי": "i",
    "או": "o",
}
_SPECIAL = re.compile(
    rf"\b(?P<start>{'|'.join(_STARTING)})|{'|'.join(sorted(_SOUNDS, key=len, reverse=True))}|[^\0-\x7f]"
)
_SMALL_KANA = re.compile(r"(?:(?<=sh|ch)|(?<=j))i\x01y|[aiueo]\x01")
_SMALL = frozenset("ァィゥェォャュョぁぃぅぇぉゃゅょ")
_DOTS = str.maketrans({"׳": "'", "\u200c": ""} | dict.fromkeys("・·‧•＝", " "))
# Korean family names have customary spellings that no romanisation gives.
_KOREAN = dict(
    pair.split("=")
    for pair in """
    이=lee 리=lee 김=kim 박=park 최=choi 정=jung 강=kang 조=cho 윤=yoon 임=lim 오=oh 신=shin
    권=kwon 안=ahn 유=yoo 류=ryu 전=jeon 고=ko 문=moon 노=noh 곽=kwak 성=sung 우=woo 구=koo
    심=shim 주=joo 백=baek 천=chun""".split()
)
_LONGEST = 300  # letters; no name is longer


@lru_cache(maxsize=1 << 15)
def script_of(letter: str) -> int:
    if not letter.isalpha() or letter < "\u0370" or "\u1e00" <= letter <= "\u1eff":
        return LATIN
    name = re.split("[ -]", unicodedata.name(letter, "OTHER").removeprefix("HALFWIDTH "))[0]
    name = _ALIKE.get(name, name)
    return SCRIPTS.index(name if name in SCRIPTS else "LATIN" if name == "FULLWIDTH" else "OTHER")


def spaced_out(text: str) -> str:
    """With a space for each of the dots that part a foreign name in Japanese and Chinese."""
    return text if text.isascii() else text.translate(_DOTS)


def romanised(text: str, *, family: bool = False) -> tuple[str, int, str]:
    """The Latin letters, the script, and a mark that tells apart Chinese characters of one sound."""
    if len(text) > _LONGEST:
        return fold(text), LATIN, ""
    text = unicodedata.normalize("NFKC", spaced_out(text)).strip()
    script = max(map(script_of, text), default=LATIN)
    if script == LATIN:
        return fold(text), script, ""
    if family and text in _KOREAN:
        return _KOREAN[text], script, ""
    han = "".join(letter for letter in text if script_of(letter) == HAN)
    latin = _SMALL_KANA.sub("", _SPECIAL.sub(_sound, text.lower()).lower()).replace("\x01", "")
    return latin, script, f"{zlib.crc32(han.encode()) & 0xFFFF:04x}" if han else ""


def _sound(found: re.Match[str]) -> str:
    letters = found[0]
    if found["start"] or letters in _SOUNDS:
        return (_STARTING if found["start"] else _SOUNDS)[letters]
    latin = fold(letters)
    # `fold` gives a Chinese character one more letter, and a small kana replaces the vowel before it.
    return latin[:-1] or latin if script_of(letters) == HAN else "\x01" * (letters in _SMALL) + latin
