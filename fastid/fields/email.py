"""An e-mail address, cleaned to its mailbox, a space and its domain."""

import re
import string
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Self

import numpy as np

from fastid.fields.bytewise import holding, symbols_at, without
from fastid.fields.field import SLIPS, by_outcome, weighing_as
from fastid.fields.folding import fold, symbol_table
from fastid.fields.placeholders import NO_MAILBOX
from fastid.fields.samples import ColumnSample
from fastid.fields.several import OR, TidiedValues
from fastid.fields.titles import Titles
from fastid_ext.compare import EMAILS, Outcome
from fastid_ext.text.records import Records
from fastid_ext.text.tidy import Tidier

_TITLES = Titles("mail correo courriel epost", "email mailadr pochta メール 邮箱 이메일")
_ADDRESS = re.compile(r"[^@\s]@[\w-]+\.\w")
_SYMBOLS = symbol_table(dropped='!<>"()[]' + string.whitespace, kept="#$%&'*+-./=?^_{}~")
_GMAIL, _NOBODY = "@g", "!"  # what stands for these words, once tidied
_NO_DOMAINS = "none noemail nomail no na unknown declined refused test fake dummy xxx".split()
_TAGGED = re.compile(  # These providers deliver name+anything to name.
    r"\+[^@+]*(?=@(?:gmail|googlemail|outlook|hotmail|live|msn|icloud|me|protonmail|proton|pm|fastmail|yandex)\.)",
    re.IGNORECASE,
)
_COMMON_SHARE, _LEAST_COUNT = 1 / 100, 20


@dataclass(frozen=True, eq=False)
class EmailField(TidiedValues):
    """The common `domains` shrink to a label, or the search would find all their addresses alike."""

    domains: tuple[str, ...] = ()
    placeholder_words: tuple[str, ...] = (*NO_MAILBOX, *(f"{name}.com" for name in _NO_DOMAINS))

    kind = "email"
    comparison = EMAILS
    outcomes = SLIPS | {
        Outcome.TWO_SLIPS: "two or three slips apart",
        Outcome.WORDS_ALIKE: "the same but for dots or a tag",
        Outcome.SAME_START: "the same name at another provider",
        Outcome.SIMILAR: "a similar name",
    }
    fallbacks = weighing_as(WORDS_ALIKE=Outcome.SLIP, SAME_START=Outcome.SIMILAR)
    mistakes = by_outcome(SLIP=0.05, TWO_SLIPS=0.01, SAME_START=0.02, DIFFERENT=0.12)
    separators = re.compile(rf"[;|,/\n]|{OR}")
    hints = re.compile(r"[\[;|,/\s；｜，、]")
    unusual = b"[;|,/+<:" + bytes(range(33))

    def split(self, text: str) -> list[str]:
        parts = self.separators.split(text)
        return [value for part in parts for value in (part.split() if part.count("@") > 1 else [part])]

    @classmethod
    def suits(cls, sample: ColumnSample) -> bool:
        return sample.share(_ADDRESS.search) >= (0.3 if sample.column in _TITLES else 0.6)

    @classmethod
    def fit(cls, sample: ColumnSample) -> Self:
        counts = Counter(fold(value).rpartition("@")[2].lower() for value in sample.values if "@" in value)
        least = max(_LEAST_COUNT, _COMMON_SHARE * counts.total())
        common = [domain for domain, count in counts.most_common(26) if count >= least and len(domain) > 2]
        return cls(sample.column, tuple(common))

    @cached_property
    def _tidier(self) -> Tidier:
        words = {
            domain: f"@{label}" for domain, label in zip(self.domains, string.ascii_uppercase, strict=False)
        }
        words |= dict.fromkeys(["gmail.com", "googlemail.com"], _GMAIL)
        words |= dict.fromkeys(self.placeholder_words, _NOBODY)
        return Tidier(_SYMBOLS, words=words.items())

    def clean_value(self, text: str) -> bytes:
        text = fold(text)
        if "+" in text or "<" in text or ":" in text:  # as in "Ann Roe <mailto:ann+news@gmail.com>"
            text = _TAGGED.sub("", text.rpartition("<")[2].rpartition(":")[2])
        value = self._tidier.one(text.encode())
        if 32 not in value or 33 in value:  # no space for an @, or the mark of a placeholder
            return b""
        return value.replace(b".", b"") if value.endswith(b"@g") else value

    def clean_usual(self, cells: Records) -> tuple[Records, np.ndarray | bool]:
        tidied = self._tidier.column(cells)
        tidied = without(
            tidied, b".", (symbols_at(tidied, -2) == ord("@")) & (symbols_at(tidied, -1) == ord("g"))
        )
        return tidied, (np.diff(tidied.offsets) > 0) & (~holding(tidied, b" ") | holding(tidied, b"!"))

    def spoil(self, value: bytes, mistake: Outcome, rng: Random) -> bytes:
        mailbox, _, domain = value.partition(b" ")
        if mistake == Outcome.SAME_START:
            return b"%s %s.org" % (mailbox, super().invent(rng))
        return b"%s %s" % (super().spoil(mailbox, mistake, rng), domain) if mailbox else value

    def invent(self, rng: Random) -> bytes:
        return b"%s%d @%c" % (super().invent(rng), rng.randrange(100), rng.choice(b"gAB"))
