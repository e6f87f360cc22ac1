"""The peer for bench/dedupe.py: Splink 5, set up by hand for each table, and trained without labels.

Needs splink==5.0.0, pandas and nicknames.
"""

import time
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import splink.comparison_level_library as cll
import splink.comparison_library as cl
from nicknames import NickNamer
from splink import DuckDBAPI, Linker, SettingsCreator, block_on

LEAST_WEIGHT = -10  # Pairs that score less are not kept.


def levels(name: str, null_sql: str, *rules: str | tuple[str, str]) -> cl.CustomComparison:
    """Rules are SQL conditions, best first; (SQL, column) adds a term-frequency adjustment."""
    made = [
        cll.CustomLevel(r)
        if isinstance(r, str)
        else cll.CustomLevel(r[0]).configure(tf_adjustment_column=r[1])
        for r in rules
    ]
    missing = cll.CustomLevel(null_sql).configure(is_null_level=True)
    return cl.CustomComparison([missing, *made, cll.ElseLevel()], output_column_name=name)


def null(c: str) -> str:
    return f"({c}_l IS NULL OR {c}_r IS NULL)"


def eq(c: str) -> str:
    return f"{c}_l = {c}_r"


def tf(c: str) -> tuple[str, str]:
    return eq(c), c


def jw(c: str, least: float) -> str:
    return f"jaro_winkler_similarity({c}_l, {c}_r) >= {least}"


def lev(c: str, most: int) -> str:
    return f"levenshtein({c}_l, {c}_r) <= {most}"


def gap(c: str, most: int) -> str:
    return f"abs(try_cast(left({c}_l, 4) AS INT) - try_cast(left({c}_r, 4) AS INT)) <= {most}"


def initial(c: str) -> str:
    return f"left({c}_l, 1) = left({c}_r, 1) AND (length({c}_l) = 1 OR length({c}_r) = 1)"


def exact(c: str) -> cl.CustomComparison:
    return levels(c, null(c), tf(c))


SWAPPED = "first_name_l = last_name_r OR last_name_l = first_name_r"
NICKNAME = "contains(nicks_l, '|' || first_name_r || '|') OR contains(nicks_r, '|' || first_name_l || '|')"
FIRST = levels(
    "first_name",
    null("first_name"),
    tf("first_name"),
    jw("first_name", 0.92),
    NICKNAME,
    initial("first_name"),
    SWAPPED,
    f"{jw('first_name', 0.85)} OR {lev('first_name', 1)}",
    jw("first_name", 0.7),
)
SURNAME = [
    tf("last_name"),
    jw("last_name", 0.94),
    SWAPPED,
    f"{jw('last_name', 0.88)} OR {lev('last_name', 1)}",
]
LAST = levels("last_name", null("last_name"), *SURNAME, jw("last_name", 0.8), jw("last_name", 0.7))
MIDDLE = levels(
    "middle_name", null("middle_name"), tf("middle_name"), initial("middle_name"), jw("middle_name", 0.88)
)
BORN = levels(
    "birth_date",
    null("birth_date"),
    tf("birth_date"),
    lev("birth_date", 1),
    "birth_date_l = left(birth_date_r, 5) || right(birth_date_r, 2) || substr(birth_date_r, 5, 3)",
    lev("birth_date", 2),
    "left(birth_date_l, 4) = left(birth_date_r, 4)",
    gap("birth_date", 10),
)

# Relatives share a surname, an address and a phone, so these count as one comparison.
FAMILY = f"({jw('last_name', 0.88)} OR {SWAPPED})"
AREA = f"({eq('postcode')} OR {eq('city')})"
HOME = f"({lev('phone', 1)} OR ({jw('street', 0.88)} AND {AREA}))"
HOUSE = f"({eq('street_number')} AND {jw('street_name', 0.8)})"

SWAP = "l.first_name = r.last_name AND l.last_name = r.first_name"
NAME_BLOCKS = [
    "first_name",
    "last_name",
    "birth_date",
    SWAP,
    "first_name:1 last_name:2",
    "first_name:2 last_name:1",
    "birth_date:4 first_name:1",
    "birth_date:4 last_name:1",
]
SETUPS = {
    "clinic": dict(
        compare=[
            FIRST,
            MIDDLE,
            BORN,
            exact("sex"),
            levels(
                "household",
                "last_name_l IS NULL AND street_l IS NULL AND phone_l IS NULL",
                f"{FAMILY} AND {HOME}",
                HOME,
                f"{FAMILY} AND {AREA}",
                *SURNAME,
                AREA,
                null("last_name"),
            ),
        ],
        block=[
            "phone",
            "birth_date",
            "first_name last_name",
            SWAP,
            "street",
            "postcode first_name:1",
            "postcode last_name:1",
            "postcode street:3",
            "city first_name",
            "city last_name",
            "last_name birth_date:4 first_name:1",
            "first_name birth_date:4 last_name:1",
        ],
        em=["first_name last_name", "birth_date"],
        pairs=2e7,
    ),
    "historical": dict(
        compare=[
            FIRST,
            LAST,
            BORN,
            exact("sex"),
            exact("occupation"),
            levels("middle_words", null("middle_words"), tf("middle_words"), jw("middle_words", 0.88)),
            levels(
                "place",
                f"{null('postcode')} AND {null('birth_place')}",
                tf("postcode"),
                lev("postcode", 1),
                "split_part(postcode_l, ' ', 1) = split_part(postcode_r, ' ', 1)",
                tf("birth_place"),
                jw("birth_place", 0.92),
                "left(postcode_l, 2) = left(postcode_r, 2)",
                null("postcode"),
            ),
        ],
        block=[*NAME_BLOCKS, "postcode:4", "birth_place"],
        em=["first_name last_name", "birth_date", "postcode"],
        pairs=5e6,
    ),
    "febrl": dict(
        compare=[FIRST, LAST, BORN, exact("state")],
        block=NAME_BLOCKS,
        em=["birth_date", "first_name last_name"],
        pairs=5e6,
    ),
    "households": dict(
        compare=[
            FIRST,
            exact("middle_initial"),
            levels(
                "household",
                "last_name_l IS NULL AND street_name_l IS NULL",
                f"{FAMILY} AND {HOUSE}",
                HOUSE,
                f"{FAMILY} AND {eq('street_name')}",
                *SURNAME,
                eq("street_name"),
                null("last_name"),
            ),
        ],
        block=["first_name", "last_name", SWAP, "first_name:1 last_name:2", "street_name", "street_number"],
        em=["street_number street_name", "first_name last_name"],
        pairs=5e6,
    ),
}


def rule(spec: str) -> Any:
    """'first_name:2 birth_date' blocks on two letters of the first name and the whole date."""
    if "=" in spec:
        return spec
    return block_on(*["substr({}, 1, {})".format(*p.split(":")) if ":" in p else p for p in spec.split()])


def load(con: duckdb.DuckDBPyConnection, path: Path, table: str) -> None:
    columns = list(pd.read_csv(path, nrows=0))[1:]
    lowered = {
        c: f"regexp_replace(lower({c}), '[.,]', '', 'g')" if "name" in c else f"lower({c})" for c in columns
    }
    cleaned = ", ".join(f"nullif(trim({value}), '') AS {c}" for c, value in lowered.items())
    sql = f"SELECT id AS unique_id, {cleaned} FROM read_csv('{path}', all_varchar=true, header=true)"
    if "full_name" in columns:
        middle = "nullif(regexp_extract(full_name, '^\\S+ (.*) \\S+$', 1), '')"
        sql = f"SELECT *, {middle} AS middle_words FROM ({sql})"
    if "first_name" in columns:
        nicks = [
            (name, f"|{'|'.join(sorted(short))}|") for name, short in NickNamer().nickname_lookup.items()
        ]
        con.register("nicks_table", pd.DataFrame(nicks, columns=["first_name", "nicks"]))
        sql = f"SELECT * FROM ({sql}) LEFT JOIN nicks_table USING (first_name)"
    con.execute(f"CREATE TABLE {table} AS {sql}")


def scored_levels(model: dict) -> list[dict]:
    return [
        level
        for c in model["comparisons"]
        for level in c["comparison_levels"]
        if not level.get("is_null_level")
    ]


def train(table: Any, n_records: int, setup: dict) -> dict:
    settings = SettingsCreator(
        link_type="dedupe_only",
        comparisons=setup["compare"],
        retain_matching_columns=False,
        probability_two_random_records_match=2 / n_records,
        blocking_rules_to_generate_predictions=[rule(spec) for spec in setup["block"]],
    )
    linker = Linker(table, settings, log_level="ERROR")
    linker.training.estimate_u_using_random_sampling(max_pairs=setup["pairs"], seed=1)
    model = linker.misc.save_model_to_json()
    for level in scored_levels(model):
        level["u_probability"] = level.get("u_probability") or 0.5 / setup["pairs"]
    linker = Linker(table, model, log_level="ERROR")
    for spec in setup["em"]:
        linker.training.estimate_parameters_using_expectation_maximisation(
            rule(spec), estimate_without_term_frequencies=True
        )
    learned = scored_levels(linker.misc.save_model_to_json())
    for level, fitted in zip(scored_levels(model), learned, strict=True):
        level["m_probability"] = fitted.get("m_probability") or 1e-4
    return model


class Run:
    """Reads a CSV file whose first column is `id`, trains on it, and scores its pairs."""

    def __init__(self, path: Path, setup: str) -> None:
        start, self.con = time.perf_counter(), duckdb.connect()
        load(self.con, path, "people")
        table = DuckDBAPI(self.con).register("people")
        model = train(table, self.con.sql("SELECT count(*) FROM people").fetchall()[0][0], SETUPS[setup])
        self.train_seconds = time.perf_counter() - start
        self.linker = Linker(table, model, log_level="ERROR")
        self.scored = self.linker.inference.predict(threshold_match_weight=LEAST_WEIGHT)
        self.seconds = time.perf_counter() - start

    def pairs(self, ids: pd.Index) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The scored pairs as two positions among `ids`, and a match weight."""
        left, right, weights = (
            self.con.sql(f"SELECT unique_id_l, unique_id_r, match_weight FROM {self.scored.physical_name}")
            .fetchnumpy()
            .values()
        )
        return ids.get_indexer(left), ids.get_indexer(right), weights

    def clusters(self, ids: pd.Index, weight: float) -> np.ndarray:
        """Splink's own clusters at a threshold, in the order of `ids`. Their time is added to `seconds`."""
        start = time.perf_counter()
        made = self.linker.clustering.cluster_pairwise_predictions_at_threshold(
            self.scored, threshold_match_weight=weight
        )
        self.seconds += time.perf_counter() - start
        frame = self.con.sql(f"SELECT unique_id, cluster_id FROM {made.physical_name}").df()
        return frame.set_index("unique_id")["cluster_id"].loc[ids].to_numpy()
