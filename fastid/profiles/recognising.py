"""Tells what each column of a table holds, from its title and its values together."""

from collections.abc import Callable, Collection

import numpy as np

from fastid.profiles.contents import Contents
from fastid.profiles.headings import OFTEN_ANOTHERS, is_blank, read_title
from fastid.profiles.meaning import NAME_PARTS, NAMES, Meaning, Topic, Whose

# The shares of known names from which a column holds such names. Of given names, 50 to 90% are known; of
# family names, 15 to 60%, and up to 20% are given names too; of towns, under 10% are either.
_GIVEN, _FAMILY, _WHOLE = 0.35, 0.12, 0.4
_TELLS = 0.5
_BY_CHANCE = 0.1
_RARE = 0.01  # the chance that two strangers agree
_ENOUGH_PAIRS, _SELDOM = 50, 0.2
_BIRTHS = Topic.BIRTH, Topic.BIRTH_YEAR
_NUMBERS = Topic.IDENTIFIER, Topic.ACCOUNT, Topic.HOUSEHOLD
_PHONES = Topic.PHONE, Topic.MOBILE, Topic.FAX
_OF_PEOPLE = *NAMES, *_BIRTHS, Topic.SEX, Topic.SUFFIX, Topic.HONORIFIC, Topic.JOB, Topic.EMPLOYER
_OPEN = Topic.UNKNOWN, Topic.SOME_NAME


def meanings_of(contents: Contents) -> dict[str, Meaning]:
    table = _Table(contents)
    table.find_names()
    if table.is_of_people():
        table.find_other_names()
        table.find_birth()
        table.find_sex()
        table.find_numbers()
        table.find_places()
        table.find_who_shares()
        table.find_clutter()
    return table.meanings


def meanings_beside(contents: Contents, subject: str, topic: Topic) -> dict[str, Meaning]:
    """Of a table whose column `subject` names organisations or things. Whoever else is named is a trait."""
    table = _Table(contents)
    for title, (own, _) in table.meanings.items():
        # A price or a note may be all that tells two things apart.
        is_trait = own in _OF_PEOPLE or (own is Topic.ROW and topic is Topic.HEADLINE)
        table.meanings[title] = Meaning(Topic.TRAIT if is_trait else own)
    table.meanings[subject] = Meaning(topic)
    if topic is Topic.ORGANISATION:
        table.find_numbers()
        table.find_places()
    table.find_idle(subject)
    return table.meanings


class _Table:
    def __init__(self, contents: Contents) -> None:
        self.contents, self.titles = contents, list(contents)
        self.meanings = {title: self._by_itself(title) for title in contents}

    def _by_itself(self, title: str) -> Meaning:
        """The title counts, unless the values plainly are something else."""
        (said, whose), column = read_title(title), self.contents[title]
        shown = column.topic
        if not column.values or said in (Topic.TRAIT, Topic.AGE):
            return Meaning(said, whose)
        if said is Topic.ACCOUNT and self.contents.chance(title) > max(_RARE, 4 / len(column.values)):
            said = Topic.UNKNOWN
        if said is Topic.ROW:
            return Meaning(shown if shown is Topic.EMAIL else said, whose)
        has_digits = column.mostly(r"(?s).*\d.*", 0.5)
        if (
            (said in (*_BIRTHS, *_NUMBERS, *_PHONES) and not has_digits)
            or (said in NAMES and column.mostly(r"[\d\W]+"))
            or (said is Topic.EMAIL and not column.mostly(r"(?s).*@.*", 0.3))
            or (said is Topic.ACCOUNT and shown in (Topic.PHONE, Topic.IDENTIFIER, Topic.POSTCODE))
            or (said is Topic.STATE and shown is Topic.ROW)
            or (said is Topic.SUFFIX and shown is not said and column.n_distinct > 20)
            or shown is Topic.EMAIL
        ):
            said = Topic.UNKNOWN
        if shown in _BIRTHS and said not in (*_BIRTHS, *_NUMBERS, *_PHONES, Topic.POSTCODE, Topic.HOUSE):
            return Meaning(Topic.UNKNOWN, whose)
        if said is Topic.BIRTH and not (shown is said or column.years.min() > 0):  # as an order of birth
            return Meaning(Topic.TRAIT, whose)
        return Meaning(said or shown, whose)

    def _own(self, *topics: Topic) -> list[str]:
        return [title for title, (topic, whose) in self.meanings.items() if topic in topics and not whose]

    def _filled(self, *topics: Topic) -> list[str]:
        least = max((len(column.values) for column in self.contents.values()), default=0) / 3
        return [title for title in self._own(*topics) if len(self.contents[title].values) >= least]

    def _set(self, title: str, topic: Topic) -> None:
        self.meanings[title] = self.meanings[title]._replace(topic=topic)

    def _take(
        self, topic: Topic, titles: Collection[str], score: Callable[[str], float], least: float
    ) -> None:
        """Unless a column has the topic, the first that scores best gets it."""
        if titles and not self._own(topic) and score(best := max(titles, key=score)) >= least:
            self._set(best, topic)

    def _is_beside(self, title: str, *topics: Topic) -> bool:
        return any(
            abs(self.titles.index(title) - self.titles.index(each)) == 1 for each in self._own(*topics)
        )

    def find_names(self) -> None:
        self._place_bare_names()
        if not self._own(*NAME_PARTS):
            self._find_subject()
        if not self._own(Topic.FULL) and not (self._own(Topic.GIVEN) and self._own(Topic.FAMILY)):
            self._names_by_values()
        for title in self._own(Topic.GIVEN) if not self._own(Topic.FAMILY) else ():
            if read_title(title).topic is Topic.NAME:
                self._set(title, Topic.FULL)
        names = self._own(*NAME_PARTS)
        if others := [title for title in names if title in OFTEN_ANOTHERS]:
            plain = {self.meanings[title].topic for title in names if title not in others}
            for title in others if Topic.FULL in plain or {Topic.GIVEN, Topic.FAMILY} <= plain else ():
                self.meanings[title] = self.meanings[title]._replace(whose=Whose.RELATIVE)
        for topic in NAME_PARTS:  # Each part goes to one column: that with the plainest title.
            titles = sorted(self._own(topic), key=lambda title: len(title.split("_")))
            for title in titles[1:]:
                is_second = topic is Topic.GIVEN and not self._own(Topic.MIDDLE) and "2" in title
                self._set(title, Topic.MIDDLE if is_second else Topic.ALIAS)

    def _place_bare_names(self) -> None:
        bare = self._own(Topic.NAME)
        for title in bare:
            column, has_given, has_family = self.contents[title], *map(self._own, NAME_PARTS[::2])
            if has_given and has_family:
                topic = Topic.FULL
            elif has_given or has_family:
                is_whole = has_given and column.spaced > 0.8
                topic = Topic.FULL if is_whole else Topic.FAMILY if has_given else Topic.GIVEN
            elif len(bare) == 2 and column.spaced < 0.5:
                other = self.contents[bare[1]]
                topic = (
                    Topic.FAMILY if other.given - other.family > column.given - column.family else Topic.GIVEN
                )
            else:
                is_part = column.spaced < 0.3 and len(self.titles) > 1 and column.given >= _GIVEN
                topic = Topic.GIVEN if is_part else Topic.FULL
            self._set(title, topic)

    def _find_subject(self) -> None:
        """Where the only names are an owner's or a parent's, those are the people that the table lists."""
        named = [
            whose
            for title, (topic, whose) in self.meanings.items()
            if whose in (Whose.RELATIVE, Whose.STAFF)
            and (
                topic in NAME_PARTS
                or (topic is Topic.SOME_NAME and self.contents[title].whole_names >= _WHOLE)
            )
        ]
        others = [self.contents[title] for title in self._own(*_OPEN)]
        if not named or self._own(*_BIRTHS, Topic.SEX, Topic.SOME_NAME, Topic.EMPLOYER):
            return
        if not any(column.given >= _GIVEN or column.whole_names >= _WHOLE for column in others):
            self.meanings |= {
                t: Meaning(each.topic) for t, each in self.meanings.items() if each.whose is named[0]
            }

    def _names_by_values(self) -> None:
        contents, sexes = self.contents, self._own(Topic.SEX)

        def single() -> list[str]:
            return [t for t in self._filled(*_OPEN) if contents[t].is_words and contents[t].spaced < 0.6]

        def as_given(title: str) -> float:
            column = contents[title]
            if column.n_distinct < min(len(column.values) / 3, 30):
                return 0.0
            by_sex = max((contents.tells(title, sex) for sex in sexes), default=0.0)
            return max(column.given - column.family, by_sex * (by_sex > _TELLS)) * (1 - column.initials)

        def as_family(title: str) -> float:
            column = contents[title]
            if column.n_distinct < min(len(column.values) / 4, 30) or column.initials > 0.1:
                return 0.0
            is_likely = self._is_beside(title, Topic.GIVEN, Topic.MIDDLE) or read_title(title).topic in NAMES
            return column.family + _FAMILY * is_likely

        givens = [title for title in single() if as_given(title) >= _GIVEN]
        # A middle name is more often left out, and comes later.
        self._take(Topic.GIVEN, givens, lambda t: len(contents[t].values) * 0.9 ** givens.index(t), 0)
        if self._own(Topic.GIVEN):
            middles = [t for t in single() if self._is_beside(t, Topic.GIVEN) and len(single()) > 1]
            self._take(Topic.MIDDLE, middles, lambda t: as_given(t) + contents[t].initials, _GIVEN)
            self._take(Topic.FAMILY, single(), as_family, _FAMILY)
        if not self._own(Topic.GIVEN, Topic.FAMILY):
            wholes = [t for t in self._filled(*_OPEN) if contents[t].whole_names >= _WHOLE]
            self._take(
                Topic.FULL, wholes, lambda t: round(contents[t].n_distinct / len(contents[t].values), 1), 0
            )
        if not self._own(Topic.FULL):
            self._take(Topic.FAMILY, single(), lambda title: contents[title].family, 2 * _FAMILY)
            if self._own(Topic.FAMILY):
                beside = [title for title in single() if self._is_beside(title, Topic.FAMILY)]
                self._take(Topic.GIVEN, beside, lambda title: contents[title].given, _GIVEN / 3)

    def is_of_people(self) -> bool:
        if self._filled(Topic.GIVEN, Topic.FAMILY, Topic.SEX, *_BIRTHS):
            return True
        return any(
            read_title(title).topic is Topic.FULL or self.contents[title].whole_names >= _WHOLE / 2
            for title in self._own(Topic.FULL)
        )

    def find_other_names(self) -> None:
        """A further whole name is the person's own if it has both their names, a relative's if the last."""
        for title in self._own(*_OPEN):
            if self.contents[title].whole_names >= _WHOLE:
                given, family = (
                    max(
                        (self.contents.overlap(title, own, at) for own in self._own(part, Topic.FULL)),
                        default=0,
                    )
                    for part, at in ((Topic.GIVEN, 0), (Topic.FAMILY, -1))
                )
                if min(given, family) > 0.7 and not self._own(Topic.FULL):
                    self._set(title, Topic.FULL)
                elif family > 0.3:
                    self.meanings[title] = (
                        Meaning(Topic.ALIAS) if given > 0.7 else Meaning(Topic.FULL, Whose.RELATIVE)
                    )

    def _lasts(self, title: str) -> float | None:
        """How well a column agrees in rows that a name and something rare show to be one person's."""
        contents, names = self.contents, self._own(Topic.GIVEN, Topic.FAMILY) or self._own(Topic.FULL)
        if not names:
            return None
        pairs = contents.sharing(*names)
        rare = [t for t in self.titles if t not in (title, *self._own(*NAMES)) and contents.chance(t) < _RARE]
        return contents.agreement(title, pairs[:, contents.balance(rare, pairs) > 0])

    def find_birth(self) -> None:
        def may_be_birth(title: str) -> bool:
            lasts = self._lasts(title)
            if self.contents[title].may_be_births:
                return lasts is None or lasts > 2 * _BY_CHANCE
            return is_blank(title) and (lasts or 0) > _TELLS  # They may be children.

        for topic in _BIRTHS:
            dated = [title for title in self._filled(Topic.UNKNOWN) if self.contents[title].topic is topic]
            if not self._own(*_BIRTHS):
                births = list(filter(may_be_birth, dated))
                self._take(topic, births, lambda title: -np.median(self.contents[title].years), -np.inf)

    def find_sex(self) -> None:
        """Under codes such as 1 and 2."""
        coded = [title for title in self._own(Topic.UNKNOWN) if 2 <= self.contents[title].n_distinct <= 4]
        for given in self._own(Topic.GIVEN):
            self._take(Topic.SEX, coded, lambda title: self.contents.tells(given, title), _TELLS)  # noqa: B023

    def find_numbers(self) -> None:
        for title in self._own(Topic.UNKNOWN):
            column = self.contents[title]
            if column.topic in _BIRTHS:
                continue
            if column.counts_rows:
                self._set(title, Topic.ROW)
            elif column.mostly(r"[\d ()+-]{10,16}|0\d{8}") and column.mostly(r"\D*(\d\D*){9,12}"):
                self._set(title, Topic.PHONE)
            elif column.mostly(r"(?=(.*\d){5})[\w -]{7,24}") and self.contents.chance(title) < _RARE:
                self._set(title, Topic.ACCOUNT)
        for title in self._own(Topic.PHONE):
            if any(self.contents.tells(employer, title) > _TELLS for employer in self._own(Topic.EMPLOYER)):
                self.meanings[title] = Meaning(Topic.PHONE, Whose.WORK)

    def find_places(self) -> None:
        contents, near = self.contents, (Topic.STREET, Topic.TOWN, Topic.STATE, Topic.POSTCODE, Topic.FLAT)

        def words() -> list[str]:
            return [
                t for t in self._own(Topic.UNKNOWN) if contents[t].is_words and contents[t].whole_names < 0.6
            ]

        def as_postcode(title: str) -> float:
            told = max((contents.tells(title, town) for town in words() + self._own(Topic.TOWN)), default=0.0)
            gaps = [abs(self.titles.index(title) - self.titles.index(each)) for each in self._own(*near)]
            return told + _TELLS * (min(gaps, default=3) < 3)

        def as_town(title: str) -> float:
            told = max((contents.tells(code, title) for code in self._own(Topic.POSTCODE)), default=0.0)
            is_beside = self._is_beside(title, Topic.STREET, Topic.POSTCODE)
            return contents[title].mostly(r".{4,}") * (told + _TELLS * is_beside + 2 * contents[title].towns)

        codes = [title for title in self._own(Topic.UNKNOWN) if contents[title].mostly(r"\d{4,6}|\d{3} \d\d")]
        if not any(contents[street].mostly(r".*\d.*", 0.3) for street in self._own(Topic.STREET)):
            houses = [t for t in self._own(Topic.UNKNOWN) if contents[t].mostly(r"\d{1,5} ?\w?")]
            self._take(Topic.HOUSE, houses, lambda title: self._is_beside(title, Topic.STREET), 1)
        codes = [
            title
            for title in codes
            if title in self._own(Topic.UNKNOWN) and contents[title].topic not in _BIRTHS
        ]
        self._take(Topic.POSTCODE, codes, as_postcode, _TELLS)
        self._take(Topic.TOWN, words(), as_town, _TELLS)
        for title in words():
            if any(contents.tells(place, title) > 0.8 for place in self._own(Topic.TOWN, Topic.POSTCODE)):
                self._set(title, Topic.STATE)

    def find_who_shares(self) -> None:
        """A number or a mailbox is a household's if relatives share it, and for life if people keep it."""
        contents, own = self.contents, self._own(Topic.GIVEN, Topic.FULL)[:1] + self._own(*_BIRTHS)[:1]
        for title in self._own(Topic.ACCOUNT, Topic.EMAIL, Topic.MOBILE) if own else ():
            pairs, is_number = contents.sharing(title), self.meanings[title].topic is Topic.ACCOUNT
            n_others = np.count_nonzero(np.max([contents.agreeing(each, pairs) for each in own], axis=0) < 0)
            if n_others > max(0.5 * pairs.shape[1], 0.05 * len(contents[title].values), 3):
                self.meanings[title] = self.meanings[title]._replace(whose=Whose.RELATIVE)
            elif is_number and (self._lasts(title) or 0) > 0.8:
                self._set(title, Topic.IDENTIFIER)

    def find_clutter(self) -> None:
        for title, (topic, whose) in self.meanings.items():
            column = self.contents[title]
            if whose is Whose.STAFF:
                self.meanings[title] = Meaning(Topic.ROW)
            elif topic in _OPEN and not whose:
                lasts = self._lasts(title)
                is_late = column.topic is Topic.BIRTH and not column.may_be_births and self._own(*_BIRTHS)
                is_clutter = is_late or column.is_prose if lasts is None else lasts < _BY_CHANCE
                self._set(title, Topic.ROW if is_clutter and column.is_comparable else Topic.TRAIT)

    def find_idle(self, subject: str) -> None:
        """A column that the rows of one name seldom both fill shows only which list they came from."""
        pairs = self.contents.sharing(subject)
        for title in self._own(Topic.UNKNOWN, Topic.TRAIT) if pairs.shape[1] >= _ENOUGH_PAIRS else ():
            if np.count_nonzero(self.contents.agreeing(title, pairs)) < _SELDOM * pairs.shape[1]:
                self._set(title, Topic.ROW)
