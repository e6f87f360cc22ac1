"""The options that commands share.

Each is stored under the name of the library's keyword, and is None or empty unless given. So one line in a
group here is all that a new keyword needs to reach the library.
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import click

_Function = TypeVar("_Function", bound=Callable[..., None])

_ROLES = ("registry", "queries", "train")  # the tables that an option may be limited to


class Options:
    """A decorator that adds several options to a command."""

    def __init__(self, *options: "click.Option | Options") -> None:
        self._options: list[click.Option] = []
        for option in options:
            self._options += option._options if isinstance(option, Options) else [option]

    def __call__(self, function: _Function) -> _Function:
        # click's own decorators collect options here, last first.
        vars(function).setdefault("__click_params__", []).extend(reversed(self._options))
        return function

    def keywords(self, args: Mapping[str, Any]) -> dict[str, Any]:
        """Those that the user passed, for the library."""
        values = {str(option.name): args.get(str(option.name)) for option in self._options}
        return {key: v for key, v in values.items() if v is not None and v is not False and v not in ({}, ())}

    def flags(self, args: Mapping[str, Any]) -> list[str]:
        """Those that the user passed, as they wrote them."""
        return [option.opts[-1] for option in self._options if option.name in self.keywords(args)]


def _option(*names: str, **settings: Any) -> click.Option:
    return click.Option(names, **settings)


def _pairs(_: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for value in values:
        left, _sign, right = (part.strip() for part in value.rpartition("="))
        if not left or not right:
            raise click.BadParameter(f"write it as {option.metavar}, not {value!r}.")
        if pairs.setdefault(left, right) != right:
            raise click.BadParameter(f"{left!r} is given twice.")
    return pairs


def _per_table(flag: str, metavar: str, kind: click.ParamType, help: str) -> click.Option:
    """Its value is a dict by role, in which None stands for every other table."""

    def parse(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[Any, Any]:
        by_role = {}
        for value in values:
            role, colon, rest = value.partition(":")
            if flag == "--sql" and role not in _ROLES:  # A query has colons of its own.
                role = ""
            if role and colon and role not in _ROLES:
                raise click.BadParameter(f"before a colon, write one of {', '.join(_ROLES)}; not {role!r}.")
            scoped = role and colon
            by_role[role if scoped else None] = kind.convert(rest if scoped else value, option, context)
        return by_role

    return _option(flag, metavar=metavar, multiple=True, callback=parse, help=help)


_SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)

LABELS_OPTION = _option(
    "--train", metavar="LABELLED", multiple=True, help="Learn from labelled records, or a marked review file."
)
TRAINING = Options(
    LABELS_OPTION,
    _option("--model", metavar="MODEL", help="Use a saved model or an index's, and learn nothing."),
)
FIELDS = Options(
    _option(
        "--field",
        "fields",
        metavar="NAME=KIND",
        multiple=True,
        callback=_pairs,
        help="Read a column as name, date, phone, email, identifier, address, code, category, number, point, "
        "organisation, words, text or vector; or ignore it.",
    ),
    _option(
        "--synonyms",
        metavar="FIELD=TABLE",
        multiple=True,
        callback=_pairs,
        help="Take the texts in each row of the table for the same.",
    ),
    _option("--seed", metavar="N", type=click.IntRange(0), help="Seed the learning; 0 by default."),
)
FOREST = Options(
    _option("--trees", metavar="N", type=click.IntRange(0), help="Trees to grow; with 0 the metric decides."),
)
DECISION = Options(
    _option(
        "--max-far", metavar="RATE", type=_SHARE, help="Accept at most this share of strangers, as 0.01."
    ),
    _option("--stranger-share", metavar="SHARE", type=_SHARE, help="The share of queries who are strangers."),
)
THRESHOLD = Options(
    _option("--threshold", metavar="P", type=_SHARE, help="Accept candidates from this probability up."),
    _option(
        "--min-precision", metavar="SHARE", type=_SHARE, help="Keep this share of the matches right, as 0.99."
    ),
)
BUDGET = Options(
    _option(
        "--budget", metavar="N", type=click.IntRange(1), help="Compute about N distances a query at most."
    ),
)
SCHEDULER = Options(
    _option("--scheduler", metavar="ADDRESS", help="Let this Dask cluster's workers do the work.")
)
MATCHING = Options(
    _option("--one-to-one", is_flag=True, help="Give a person to one query at most."),
    _option("--person-id", is_flag=True, help="Add the id of the person matched."),
    _option(
        "--engine",
        type=click.Choice(["auto", "prototypes", "exhaustive"]),
        help="How to search. All give the same answers.",
    ),
    _option("--approximate", is_flag=True, help="Search by hash codes, which may miss a match."),
    _option("--shortlist", metavar="N", type=click.IntRange(1), help="Records that --approximate compares."),
    SCHEDULER,
)
JOINING = Options(
    _option("--threshold", metavar="P", type=float, help="Join records from this probability up."),
)
PAIR_RULES = Options(
    _option("--must-agree", metavar="FIELD", multiple=True, help="One person's records never differ in it."),
    _option("--in-order", metavar="FIELD,FIELD", multiple=True, help="The first is never after the second."),
)
RULES = Options(
    PAIR_RULES,
    _option("--one-per", metavar="SOURCE", multiple=True, help="A person has one record of it at most."),
)
THREADS = Options(
    _option("--threads", metavar="N", type=click.IntRange(1), help="Threads to use; every core by default."),
)
COLUMNS = Options(
    _option("--id", metavar="COLUMN", help="The column of ids; by default 'id'. '#' numbers the rows."),
    _option("--entity", metavar="COLUMN", help="The column that is equal for the records of one person."),
    _option(
        "--map",
        "mapping",
        metavar="THEIRS=OURS",
        multiple=True,
        callback=_pairs,
        help="Pair another table's column with the registry's.",
    ),
)
LAYOUT = Options(
    _per_table("--date-order", "dmy|mdy", click.Choice(["dmy", "mdy"]), "How to read 07/03/1984."),
    _per_table("--separator", "CHAR", click.STRING, "What separates cells, such as ';' or tab."),
    _per_table("--encoding", "NAME", click.STRING, "The text's encoding, such as cp1251."),
    _per_table("--header-row", "N", click.IntRange(0), "The line of the column names; 0 for none."),
    _per_table("--sheet", "NAME", click.STRING, "The Excel sheet: a name, or a number from 1."),
    _per_table("--sql", "TABLE|QUERY", click.STRING, "What to read of a SQLite or PostgreSQL database."),
)
VERBATIM = Options(
    _option("--verbatim", is_flag=True, help="Neither add nor remove the apostrophe before =A1 in CSV."),
)
SAMPLE_QUERIES = Options(
    _option("--queries", metavar="TABLE", help="Queries like those to come, to learn their slips from."),
)
OUTPUT = Options(
    _option("-o", "--output", metavar="OUT", help="A .csv, .xlsx, .parquet... file; else standard output."),
)
REPORT = Options(_option("--report", metavar="OUT.html", help="Write a page that shows how it went."))
LEARNING = Options(DECISION, BUDGET, THREADS, FIELDS, FOREST)
READING = Options(COLUMNS, LAYOUT, VERBATIM)


def reading(args: Mapping[str, Any], role: str) -> dict[str, Any]:
    """The library's keywords for reading the table in this role."""
    layout = {key: by_role.get(role, by_role.get(None)) for key, by_role in LAYOUT.keywords(args).items()}
    own = {key: value for key, value in layout.items() if value is not None}
    return own | COLUMNS.keywords(args) | VERBATIM.keywords(args)


def table(args: Mapping[str, Any], role: str, path: str, **own: Any) -> Any:
    """The file, with the options for its role."""
    from fastid.tables.source import Input

    return Input(path, reading(args, role) | own)  # type: ignore[arg-type]


def training(args: Mapping[str, Any], queries: Any = None) -> dict[str, Any]:
    """The library's keywords for the tables to learn from, and for reading the registry."""
    queries = queries or (args.get("queries") and table(args, "queries", args["queries"]))
    labels = [table(args, "train", path) for path in args["train"]]
    return {"train": labels or None, "queries": queries} | reading(args, "registry")


def learning(args: Mapping[str, Any]) -> dict[str, Any]:
    """The library's keywords for learning a model, but for the tables."""
    return LEARNING.keywords(args)


def deciding(args: Mapping[str, Any]) -> dict[str, Any]:
    """The library's keywords for which candidates to accept."""
    flags = [flag for flag in THRESHOLD.flags(args) + DECISION.flags(args) if flag != "--stranger-share"]
    if len(flags) > 1:
        raise click.UsageError(f"{flags[0]} cannot be used with {flags[1]}: each sets the threshold.")
    return THRESHOLD.keywords(args) | DECISION.keywords(args)


def matching(args: Mapping[str, Any]) -> dict[str, Any]:
    """The library's keywords for how to search."""
    keywords = Options(MATCHING, BUDGET, THREADS).keywords(args)
    for rival in ("budget", "engine", "scheduler"):
        if "approximate" in keywords and keywords.get(rival, "auto") != "auto":
            raise click.UsageError(f"--approximate cannot be used with --{rival}.")
    if shortlist := keywords.pop("shortlist", None):
        if "approximate" not in keywords:
            raise click.UsageError("--shortlist needs --approximate.")
        keywords["approximate"] = shortlist
    return keywords


def refuse_learning(args: Mapping[str, Any], reason: str, *others: Options) -> None:
    """Stop at an option that would be ignored, as the model is already made."""
    flags = Options(*others, FIELDS, FOREST, SAMPLE_QUERIES).flags(args)
    if args.get("train"):
        flags.insert(0, "--train")
    if flags:
        raise click.UsageError(f"{flags[0]} cannot be used here: {reason}")


def refuse_learning_with_model(args: Mapping[str, Any]) -> None:
    if args["model"] is not None:
        refuse_learning(args, "with --model, nothing is learned.")
