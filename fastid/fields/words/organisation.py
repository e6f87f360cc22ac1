"""The kind `organisation`: a name of words, whose legal form counts for little however it is written."""

import re
from dataclasses import dataclass
from functools import cached_property
from random import Random

from fastid.fields.field import WordPairs, by_outcome, pairs
from fastid.fields.several import SeveralValues
from fastid.fields.words import legal
from fastid.fields.words.kind import LONGEST, WordsField
from fastid_ext.compare import Outcome

# Those that no rule of spelling would find, and the commonest others
_ABBREVIATIONS = pairs(
    "intl:international bros:brothers mfg:manufacturing assn:association assoc:association univ:university "
    "dept:department ctr:center centre:center cntr:center natl:national mgmt:management svc:service "
    "svcs:services grp:group hldg:holding hldgs:holdings inst:institute govt:government hosp:hospital "
    "saint:st mount:mt fort:ft organisation:organization junior:jr senior:sr"
)
# So many organisations have these that a table need not show it.
_GENERAL_WORDS = tuple(
    """group holding holdings international national global enterprise enterprises industries services service
    trading trade bank association foundation institute university center systems solutions technologies
    technology partners management investment investments fund capital general societe sociedad grupo groupe
    gruppe""".split()
)
_GENERAL_WEIGHT = 9
_PLAIN_WORDS = frozenset(_GENERAL_WORDS).union(
    """!co !ag !sa !bv !nv !ab !kg !lp !oy school academy college hospital clinic ministry council committee
    society agency department trust club charity union insurance airlines brothers associates""".split()
)
_TITLES = (
    "mr",
    "mrs",
    "ms",
    "miss",
    "dr",
    "prof",
    "rev",
    "messrs",
)  # People stand among firms in many lists.
_ALIAS = r"\s\(?(?i:d/b/a|dba|t/a|a/k/a|aka|f/k/a|fka|trading as|doing business as|formerly)\b[.:]?\s"


@dataclass(frozen=True, eq=False, kw_only=True)
class OrganisationField(WordsField):
    spellings: WordPairs = WordsField.spellings + _ABBREVIATIONS
    light: tuple[str, ...] = WordsField.light + _TITLES
    general: tuple[str, ...] = _GENERAL_WORDS
    forms: WordPairs = legal.LEGAL_FORMS
    forms_at_the_end: WordPairs = legal.FORMS_AT_THE_END
    forms_at_the_start: WordPairs = legal.FORMS_AT_THE_START
    forms_in_other_scripts: WordPairs = legal.FORMS_IN_OTHER_SCRIPTS

    kind = "organisation"
    separators = re.compile(rf"[;|]|{_ALIAS}")
    hints = re.compile(rf"{SeveralValues.hints.pattern}|{_ALIAS}")
    mistakes = by_outcome(
        SAME_WORDS=0.2,
        WORDS_ALIKE=0.17,
        WORDS_WITHIN=0.2,
        SIMILAR=0.1,
        SHARED_WORD=0.04,
        INITIAL=0.02,
        DIFFERENT=0.02,
    )

    @cached_property
    def _phrases(self) -> dict[str, list[tuple[list[str], str]]]:
        """By their first word, the longest first."""
        found: dict[str, list[tuple[list[str], str]]] = {}
        for spelling, form in sorted(self.forms, key=lambda each: -len(each[0])):
            words = super().respelled(spelling)
            found.setdefault(words[0], []).append((words, form))
        return found

    @cached_property
    def _at_the_ends(self) -> tuple[dict[str, str], dict[str, str]]:
        return dict(self.forms_at_the_start), dict(self.forms_at_the_end)

    def is_plainly_one(self, text: str) -> bool:
        words = self.words_in(text)
        return any(word[0] == "!" and len(word) > 3 for word in words) or not _PLAIN_WORDS.isdisjoint(words)

    def usual_weights(self) -> dict[str, int]:
        return dict.fromkeys(self.general, _GENERAL_WEIGHT)

    def tidied(self, text: str) -> str:
        if not text.isascii():
            text = text[:LONGEST]
            for spelling, form in self.forms_in_other_scripts:
                text = text.replace(spelling, f" {form} ")
        return super().tidied(text)

    def respelled(self, tidied: str) -> list[str]:
        """The legal forms come last, each after a "!". A name of nothing else keeps them as its words."""
        words, own, forms, at = super().respelled(tidied), list[str](), list[str](), 0
        while at < len(words):
            for phrase, form in self._phrases.get(words[at], ()):
                if words[at : at + len(phrase)] == phrase:
                    forms.append(form)
                    at += len(phrase)
                    break
            else:
                own.append(words[at])
                at += 1
        first, last = self._at_the_ends
        while len(own) > 1 and own[-1] in last:
            forms.append(last[own.pop()])
        if len(own) > 1 and own[0] in first:
            forms.append(first[own.pop(0)])
        return own + ["!" + form for form in sorted(set(forms))] if own else words

    def spoil(self, value: bytes, mistake: Outcome, rng: Random) -> bytes:
        """Whatever else differs, the legal form is often lacking, and now and then another."""
        words = self.plain_words(value)
        own, fate = [word for word in words if word[0] != "!"] or ["!"], rng.random()
        forms = [] if fate < 0.35 else words[len(own) :] if fate < 0.85 else ["!" + rng.choice(self.forms)[1]]
        if mistake == Outcome.INITIAL and len(named := [w for w in own if w not in self.light]) > 2:
            return self.weighed(["".join(word[0] for word in named), *forms])
        if mistake != Outcome.SAME_WORDS or len(own + forms) == len(words):
            own = self.plain_words(super().spoil(self.weighed(own), mistake, rng))
        return self.weighed(own + forms)
