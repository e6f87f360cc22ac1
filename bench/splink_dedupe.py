"""The peer for bench/dedupe.py: Splink 5 with the setups of splink_match.py, trained without labels."""

import time
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
from splink import DuckDBAPI, Linker, SettingsCreator

from bench.splink_match import SETUPS, load, rule, scored_levels

LEAST_WEIGHT = -10  # Pairs that score less are not kept.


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
