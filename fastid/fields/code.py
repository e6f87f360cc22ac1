"""A postcode, a telephone number or any other identifier. Punctuation and leading zeros do not count."""

import string
from random import Random

from fastid.fields.base import Field, Sample
from fastid.fields.cleaning import MISSING_MARKS, MISSING_UNLESS_NAME, MISSING_WORDS, fold, symbol_table
from fastid_ext.features import Style
from fastid_ext.tidy import Tidier

_CODE_WORDS = frozenset(
    "postcode zip zipcode postal plz phone telephone tel mobile fax ssn nhs mrn passport number no code id".split()
)
_FILLERS = [digit * length for digit in "19" for length in range(6, 16)] + ["123456789", "1234567890"]


class CodeField(Field):
    kind = "code"
    style = Style.CODE
    tidier = Tidier(
        symbol_table(dropped=string.punctuation + string.whitespace),
        absent=[*(word.replace(" ", "") for word in MISSING_WORDS), *MISSING_UNLESS_NAME, "na", *_FILLERS],
        absent_as_given=MISSING_MARKS,
        numerals=True,
        unpadded=True,
    )

    @classmethod
    def suits(cls, sample: Sample) -> bool:
        least = 0.1 if sample.words & _CODE_WORDS else 0.45
        return sample.share(lambda value: _digit_share(fold(value)) >= least) >= 0.6

    def invent(self, rng: Random) -> bytes:
        return b"%d" % rng.randrange(10_000, 100_000)


def _digit_share(value: str) -> float:
    return sum(map(str.isdigit, value)) / max(sum(map(str.isalnum, value)), 1)
