"""Splink on fastid's candidates, beside Splink on its own blocking rules.

    python -m bench.splink_candidates TASK INDEX

TASK is a clinic from bench.make_people, and INDEX is built from it. One trained Splink model scores both sets
of pairs. Prints as JSON how many there are, and how many true ones are among them and are accepted.
"""

import argparse
from pathlib import Path

import duckdb
import pyarrow.compute as pc
from splink import DuckDBAPI, Linker, block_on

import fastid
from bench.running import show
from bench.splink_match import ACCEPT, SETUPS, load, train

_LEAST = 1e-4  # fastid's probability, below which a candidate is not passed on


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", type=Path)
    parser.add_argument("index", type=Path)
    args = parser.parse_args()
    con = duckdb.connect()
    found = fastid.Index.open(args.index).candidate_pairs(args.task / "queries.csv")
    con.register("found", found.filter(pc.field("probability") > _LEAST))
    for name in ("queries", "registry"):
        load(con, args.task / f"{name}.csv", f"plain_{name}")
    con.execute("""
        CREATE TABLE queries AS SELECT * FROM plain_queries LEFT JOIN
            (SELECT query_id AS unique_id, list(registry_id) AS near FROM found GROUP BY 1) USING (unique_id);
        CREATE TABLE registry AS SELECT *, [unique_id] AS near FROM plain_registry""")
    con.register("truth", con.read_csv(str(args.task / "truth.csv"), all_varchar=True).to_arrow_table())
    api = DuckDBAPI(con)
    tables = [api.register(name, dataset_display_name=name) for name in ("queries", "registry")]
    model = train(con, tables, SETUPS["clinic"], args.task / "train.csv")
    near = block_on("near", arrays_to_explode=["near"]).create_blocking_rule_dict("duckdb")
    for name, rules in (("own rules", model["blocking_rules_to_generate_predictions"]), ("fastid", [near])):
        linker = Linker(tables, model | {"blocking_rules_to_generate_predictions": rules}, log_level="ERROR")
        ((n_pairs, n_true, n_accepted),) = con.sql(f"""
            SELECT count(*), count(query_id), count(query_id) FILTER (match_probability >= {ACCEPT})
            FROM {linker.inference.predict().physical_name}
            LEFT JOIN truth ON unique_id_l = query_id AND unique_id_r = registry_id""").fetchall()
        show({"pairs_from": name, "pairs": n_pairs, "true": n_true, "true_and_accepted": n_accepted})


if __name__ == "__main__":
    main()
