"""What the JSON interface takes and gives. These check the requests, and make the OpenAPI description."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from fastid.resolve.judging import MOST_NOTE_CHARS

MOST_RECORDS = 1000
MOST_KEYS = 256  # of a record, and the columns to which requests may bring an index
MOST_KEY_CHARS = 200
MOST_CHANGES = 10_000

Key = Annotated[str, Meta(max_length=MOST_KEY_CHARS)]
Value = str | int | float | bool | None
Record = Annotated[
    dict[Key, Value | list[Value]],
    Meta(
        min_length=1,
        max_length=MOST_KEYS,
        description="Values by column. A list holds several values, or a vector.",
        examples=[{"id": "417", "first_name": "Olga", "last_name": "Belton", "birth_date": "1936-12-11"}],
    ),
]
Share = Annotated[float, Meta(gt=0, lt=1)]
Note = Annotated[str, Meta(max_length=MOST_NOTE_CHARS)]


class RecordOptions(Struct, kw_only=True, forbid_unknown_fields=True):
    mapping: Annotated[dict[Key, Key], Meta(max_length=MOST_KEYS)] | None = None
    date_order: Literal["dmy", "mdy"] | None = None


class MatchOptions(RecordOptions, kw_only=True):
    threshold: Share | None = None
    max_far: Share | None = None
    min_precision: Share | None = None
    stranger_share: Share | None = None
    explain: bool = False


class Query(MatchOptions):
    """One record. Give at most one of threshold, max_far and min_precision."""

    record: Record


class Queries(MatchOptions):
    """Records that are each answered as if alone."""

    records: Annotated[list[Record], Meta(max_length=MOST_RECORDS)]


class Arrival(RecordOptions):
    """A record with its id. With a source, the id becomes SOURCE:ID.

    An id that another person's record has is refused, unless that record is to be replaced.
    """

    record: Record
    source: Key | None = None
    replace: bool = False


class Signed(Struct, kw_only=True, forbid_unknown_fields=True):
    by: Note | None = None
    note: Note | None = None


class SignedPair(Signed):
    """The ids of two records, who decided, and why."""

    a: str | int
    b: str | int


class Splitting(Signed):
    """The ids of the records that are one person, apart from the rest of theirs."""

    ids: Annotated[list[str | int], Meta(min_length=1, max_length=MOST_RECORDS)]


class Paging(Struct, forbid_unknown_fields=True):
    since: Annotated[int, Meta(ge=0)] = 0
    limit: Annotated[int, Meta(ge=1, le=MOST_CHANGES)] = 1000


class Undoing(Signed):
    """The number of an event in a record's history."""

    event: int


class Reason(Struct):
    """What one field says. The weight is in log-odds: above zero it speaks for the candidate."""

    field: str
    query: str
    registry: str
    finding: str
    verdict: str
    weight: float


class Candidate(Struct):
    id: str
    distance: float
    probability: float
    explanation: list[Reason] | UnsetType = UNSET


class Match(Struct):
    """The ids of the record and its person are null unless the status is match."""

    id: str | None
    person_id: str | None
    candidate_id: str | None
    probability: float
    distance: float | None
    status: Literal["match", "ambiguous", "unknown"]
    candidates: list[Candidate]
    unused: tuple[str, ...]
    explanation: list[Reason] | UnsetType = UNSET


class Stored(Struct):
    id: str
    person_id: str
    record: dict[str, str | None]


class Resolved(Struct):
    """`unused` names the keys that were stored but not compared."""

    id: str
    person_id: str
    status: Literal["new", "joined", "review"]
    probability: float
    unused: list[str]
    warnings: list[str]


class Done(Struct):
    """The event is null after a removal from an index that keeps no history."""

    event: int | None
    warnings: list[str]


class Change(Struct):
    """A removed record has no person. With no record, forget those of the former person, or else all."""

    event: int
    record_id: str | None
    person_id: str | None
    former_person_id: str | None


class Changes(Struct):
    """Ask for the next page with last_event as since."""

    changes: list[Change]
    last_event: int
    has_more: bool


class Health(Struct):
    status: Literal["ok"]
    writable: bool


class Failure(Struct):
    """What went wrong, and the remedy."""

    error: str
