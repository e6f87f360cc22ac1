"""The comparisons, one a file. Each is all that the kernels know of some kinds of field."""

from fastid_ext.compare.addresses import ADDRESSES
from fastid_ext.compare.categories import CATEGORIES
from fastid_ext.compare.codes import CODES
from fastid_ext.compare.comparison import N_MEASURES, Comparison, Level, Outcome
from fastid_ext.compare.dates import DATES
from fastid_ext.compare.emails import EMAILS
from fastid_ext.compare.identifiers import IDENTIFIERS
from fastid_ext.compare.numbers import NUMBERS
from fastid_ext.compare.points import POINTS
from fastid_ext.compare.sounds import SOUNDS
from fastid_ext.compare.vectors import VECTORS
from fastid_ext.compare.wording import WORDING, WORDS
from fastid_ext.compare.words import NAME_PARTS, TEXTS
