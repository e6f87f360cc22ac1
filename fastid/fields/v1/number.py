"""A quantity, such as a year or a height: the nearer, the more alike."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from random import Random

from fastid.fields.field import ParsedField, by_outcome
from fastid.fields.folding import fold
from fastid_ext.compare import NUMBERS, Outcome

NEARNESS = {
    Outcome.CLOSE: "different, but close",
    Outcome.NEAR: "different, but not far apart",
    Outcome.FAINT: "only a little alike",
}

_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_OTHER_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(([ ']\d{3})+([.,]\d*)?|(\.\d{3})+,\d*|(\.\d{3}){2,})")
STEPS_IN_MIDDLE_HALF = 40
_ERRORS = (1, 1, 1, 2, 2, 3, 4, 6)  # in steps


def parse_number(text: str) -> float | None:
    """Reads 1.75, 1,75, 1,234.5, 1.234,5 and 1 234."""
    text = fold(text).strip()
    if _THOUSANDS.fullmatch(text):
        text = text.replace(",", "")
    elif grouped := _OTHER_THOUSANDS.fullmatch(text):
        text = re.sub(r"[ ']" if grouped[2] else r"\.", "", text)
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return None
    return number + 0.0 if math.isfinite(number) else None


@dataclass(frozen=True, eq=False)
class NumberField(ParsedField):
    """The metric counts how many bins of width `step` lie between two values."""

    step: float = 1.0
    measured: bool = False  # It has fractions, and so is likely to differ a little every time.

    kind = "number"
    comparison = NUMBERS
    outcomes = NEARNESS
    mistakes = by_outcome(SLIP=0.06, TWO_SLIPS=0.02, DIFFERENT=0.02)

    def clean(self, text: str) -> bytes:
        number = parse_number(text)
        if number is None:
            return b""
        return f"{math.floor(min(max(number / self.step, -1e17), 1e17))}:{number:.15g}".encode()

    def chances(self) -> Mapping[Outcome, float]:
        return {**self.mistakes, Outcome.SLIP: 0.6} if self.measured else self.mistakes

    def mistype(self, value: bytes, rng: Random) -> bytes:
        n_steps = rng.choice((-1, 1)) * (rng.choice(_ERRORS) if self.measured else 1)
        return self.clean(repr(float(value.partition(b":")[2]) + n_steps * self.step))

    def invent(self, rng: Random) -> bytes:
        return self.clean(repr(rng.randrange(2 * STEPS_IN_MIDDLE_HALF) * self.step))
