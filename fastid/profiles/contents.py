"""What a table's values show of its columns, whatever their titles."""

import datetime
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property

import numpy as np

from fastid.fields.address import AddressField
from fastid.fields.dates.kind import DateField
from fastid.fields.dates.parsing import parse_date
from fastid.fields.dates.spellings import plainly
from fastid.fields.email import EmailField
from fastid.fields.names.words import NAME_WORDS
from fastid.fields.phone import PhoneField
from fastid.fields.placeholders import says_nothing
from fastid.fields.samples import ColumnSample
from fastid.fields.words.organisation import OrganisationField
from fastid.profiles.common_names import is_family_name, is_given_name, is_town
from fastid.profiles.meaning import Topic

_LEAST_PAIRS = 8
_VARIED = 0.1  # Two strangers agree less often than this.
_GROWN_YEARS = 12  # A tenth of any list's people are older than this, and few of its entries are.
_WORDS = {
    Topic.SEX: "m f male female man woman w mannlich weiblich homme femme h masculino femenino feminino "
    "hombre mujer maschio femmina v vrouw k zh muzhskoy zhenskiy nan nu boy girl",
    Topic.SUFFIX: "jr sr jnr snr ii iii iv junior senior",
    Topic.HONORIFIC: "mr mrs ms miss dr prof rev mx herr frau mme mlle monsieur madame sr sra srta",
    Topic.ROW: "new active inactive lapsed open closed pending approved rejected cancelled canceled complete "
    "completed archived paid unpaid lead prospect",
    Topic.STATE: "al ak az ar ca co ct de dc fl ga hi id il in ia ks ky la me md ma mi mn ms mo mt ne nv "
    "nh nj nm ny nc nd oh ok or pa ri sc sd tn tx ut vt va wa wv wi wy nsw vic qld tas act nt sa on qc bc ab",
}
_PATTERNS = {
    Topic.IDENTIFIER: re.compile(r"\d{3}-\d\d-\d{4}|\d{3}\.\d{3}\.\d{3}-\d\d|[A-Z]{2}\d{6}[A-D]"),
    Topic.POSTCODE: re.compile(
        r"(?i)\d{5}-\d{3,4}|[a-z]{1,2}\d[a-z\d]? ?\d[a-z]{2}|[a-z]\d[a-z] ?\d[a-z]\d"
        r"|\d{4} ?[a-z]{2}|\d\d-\d{3}"
    ),
    Topic.ROW: re.compile(r"[$€£¥] ?[\d.,]+|[\d.,]+ ?[$€£]"),
    Topic.EMPLOYER: re.compile(
        r"(?i).*(\s&\s.*|\b(ltd|limited|inc|llc|llp|plc|corp|corporation|co|company|gmbh|ag|bv|group|bank|"
        r"university|institute|hospital|school|services)\b\.?)"
    ),
    Topic.JOB: re.compile(
        r"(?i).*\b(manager|engineer|analyst|director|assistant|nurse|teacher|officer|consultant|clerk|driver|"
        r"developer|accountant|president|specialist|technician|retired)\b.*"
    ),
}
_NUMBERED_STREET = re.compile(r"\d{1,5}\w?,? [^\W\d]{2}.*|[^\W\d][^\d]{4,} \d{1,4} ?\w?(,.*)?")
_STREET_NAME = re.compile(
    r"(?i).+( (st|street|rd|road|ave|avenue|ln|lane|dr|drive|blvd|way|ct)|stra(ss|ß)e|str|straat)\.?"
)
_ORGANISATION = OrganisationField("")
_LETTERS = re.compile(r"[^\d@/:_#&]+")
_TIME_OF_DAY = re.compile(r"\d:(?!00|30)\d\d")


class Column(ColumnSample):
    """The filled cells of a column, with no title."""

    def mostly(self, pattern: str, share: float = 0.8) -> bool:
        return self.share(re.compile(pattern).fullmatch) >= share

    @cached_property
    def n_distinct(self) -> int:
        return len(set(self.values))

    @cached_property
    def is_words(self) -> bool:
        return self.share(_LETTERS.fullmatch) >= 0.9

    @cached_property
    def spaced(self) -> float:
        """The share of the values that would split into a given name and a family name."""
        return self.share(lambda value: NAME_WORDS.split_name(value)[0])

    @cached_property
    def given(self) -> float:
        return self.share(lambda value: is_given_name(_plain(value)[0])) * self.is_words

    @cached_property
    def family(self) -> float:
        return self.share(lambda value: is_family_name(_plain(value)[-1])) * self.is_words

    @cached_property
    def initials(self) -> float:
        return self.share(lambda value: len(value.rstrip(".")) == 1) * self.is_words

    @cached_property
    def whole_names(self) -> float:
        """The share of the values that look like all of a person's name."""

        def is_whole(value: str) -> bool:
            given, middle, family = map(_plain, NAME_WORDS.split_name(value))
            is_known = is_given_name(given[0]) or is_given_name(family[-1]) or is_family_name(family[-1])
            return is_known and bool(given[0]) and len(middle) < 4

        return self.share(is_whole) * self.is_words

    @cached_property
    def organisations(self) -> float:
        """The share of the values with a legal form, or a word that few others than organisations have."""
        return self.share(_ORGANISATION.is_plainly_one)

    @cached_property
    def n_words(self) -> float:
        return float(np.mean([len(value.split()) for value in self.thinned.values] or [0]))

    @cached_property
    def towns(self) -> float:
        return self.share(lambda value: is_town(" ".join(_plain(value)))) * self.is_words

    @property
    def is_prose(self) -> bool:
        return self.mostly(r"(?s)([^\W\d]+\W+){7}.*", 0.5)

    @property
    def is_comparable(self) -> bool:
        """By equality: measurements differ a little every time."""
        return not self.mostly(r"(?s).*\d[.,]\d.*", 0.3)

    @cached_property
    def years(self) -> np.ndarray:
        dates = (parse_date(plainly(value), "dmy")[:4] for value in self.thinned.values)
        return np.array([int(year) for year in dates if year.isdigit()] or [0])

    @property
    def may_be_births(self) -> bool:
        """Of a column of dates or years."""
        is_timed = self.share(_TIME_OF_DAY.search) > 0.5
        return not is_timed and np.quantile(self.years, 0.1) < datetime.date.today().year - _GROWN_YEARS

    @cached_property
    def counts_rows(self) -> bool:
        """Whether the values are running numbers, in any order."""
        numbers = {int(value) for value in self.values if value.isdecimal() and len(value) < 10}
        return len(numbers) == len(self.values) > 2 and max(numbers) - min(numbers) < 1.1 * len(numbers)

    @cached_property
    def topic(self) -> Topic:
        """What the values are by their form alone. Any dates may be births."""
        if not self.values:
            return Topic.UNKNOWN
        if EmailField.suits(self):
            return Topic.EMAIL
        for topic, words in _WORDS.items() if self.is_words else ():
            if self.share(_is_among(words)) >= 0.85:
                return topic
        if not self.is_words and DateField.suits(self):
            return Topic.BIRTH
        for topic, pattern in _PATTERNS.items():
            if self.share(pattern.fullmatch) >= (0.4 if self.is_words or topic is Topic.EMPLOYER else 0.7):
                return topic
        if self.share(_STREET_NAME.fullmatch) >= 0.5:
            return Topic.STREET
        if PhoneField.suits(self):
            return Topic.PHONE
        if not self.is_words and (AddressField.suits(self) or self.share(_NUMBERED_STREET.fullmatch) >= 0.7):
            return Topic.STREET
        return Topic.BIRTH_YEAR if self.mostly(r"(1[89]\d\d|20[0-4]\d)(\.0)?", 0.95) else Topic.UNKNOWN


class Contents(dict[str, Column]):
    """Some rows of a table, by column."""

    def __init__(self, cells: Mapping[str, Sequence[str]]) -> None:
        self._cells = cells
        for title, column in cells.items():
            blanks = set(filter(says_nothing, set(column)))
            self[title] = Column("", [cell.strip() for cell in column if cell not in blanks])

    @cached_property
    def _codes(self) -> dict[str, np.ndarray]:
        """Equal where the cells are; -1 is missing."""
        codes = {}
        for title, cells in self._cells.items():
            numbers = {value.casefold(): at for at, value in enumerate(self[title].values)}
            codes[title] = np.array([numbers.get(cell.strip().casefold(), -1) for cell in cells], np.int64)
        return codes

    def chance(self, title: str) -> float:
        """That two filled cells agree."""
        counts = np.bincount(self._codes[title] + 1)[1:]
        return float(counts @ (counts - 1) / max(counts.sum() * (counts.sum() - 1), 1))

    def sharing(self, *titles: str) -> np.ndarray:
        """Pairs of rows that agree in all of these columns: each row with the next that does."""
        codes = np.array([self._codes[title] for title in titles])
        rows = np.lexsort(codes)
        rows = rows[(codes[:, rows] >= 0).all(axis=0)]
        pairs = np.array([rows[:-1], rows[1:]])
        return pairs[:, (codes[:, pairs[0]] == codes[:, pairs[1]]).all(axis=0)]

    def agreeing(self, title: str, pairs: np.ndarray) -> np.ndarray:
        """For each pair: 1 if it agrees in a column, -1 if it differs, and 0 if a cell is empty."""
        left, right = self._codes[title][pairs]
        return np.where(left == right, 1, -1) * (np.minimum(left, right) >= 0)

    def agreement(self, title: str, pairs: np.ndarray) -> float | None:
        """How far beyond chance the pairs agree in a column, up to 1. None if too few show it."""
        found, chance = self.agreeing(title, pairs), self.chance(title)
        if np.count_nonzero(found) < _LEAST_PAIRS or chance == 1:
            return None
        return float(((found[found != 0] > 0).mean() - chance) / (1 - chance))

    def tells(self, title: str, other: str) -> float:
        """How well one column tells another among strangers, as a given name does a sex: from 0 to 1."""
        pairs = self.sharing(title)
        varied = [each for each in self if each not in (title, other) and self.chance(each) < _VARIED]
        return max(self.agreement(other, pairs[:, self.balance(varied, pairs) <= 0]) or 0.0, 0.0)

    def balance(self, titles: Sequence[str], pairs: np.ndarray) -> np.ndarray:
        """For each pair, in how many more of these columns it agrees than it differs."""
        return sum((self.agreeing(title, pairs) for title in titles), np.zeros(pairs.shape[1]))

    def overlap(self, title: str, other: str, at: int) -> float:
        """The share of the rows in which one column has the first (0) or last (-1) word of another."""
        rows = zip(self._cells[title][:300], self._cells[other], strict=False)
        found = [_plain(theirs)[at] in _plain(ours) for ours, theirs in rows if ours and theirs]
        return sum(found) / max(len(found), 1)


def _plain(value: str) -> list[str]:
    from anyascii import anyascii

    return re.findall(r"[a-z]+", anyascii(value).lower()) or [""]


@cache
def _is_among(words: str) -> Callable[[str], bool]:
    known = frozenset(words.split())
    return lambda value: " ".join(_plain(value)) in known
