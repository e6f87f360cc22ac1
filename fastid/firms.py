"""Invents a small task of organisations: a list of suppliers, and the names under which they send bills."""

import random
from itertools import product

import pyarrow as pa

from fastid.tables.arrays import text_column

_SYLLABLES = (
    "al bar cor del en far gil hal in jor kel lor mar nor os pel quin ros sel tor ul ver wen zan".split()
)
_TRADES = """Logistics Foods Engineering Marine Timber Textiles Pharma Motors Printing Energy Plastics
    Software Catering Steel Insurance Freight Optics Dairy Electrical Packaging""".split()
_MORE = ["", "", "", "", "International", "Brothers", "Group", "Manufacturing", "North", "South"]
_SHORT = {"International": "Intl", "Brothers": "Bros", "Manufacturing": "Mfg", "Engineering": "Eng."}
_FORMS = [
    ("Ltd", "Limited"),
    ("Inc", "Incorporated"),
    ("Corp", "Corporation"),
    ("LLC", "L.L.C."),
    ("Co", "Company"),
]
_TOWNS = ["".join(parts).title() for parts in product(_SYLLABLES[:8], ("mouth", "bridge", "stead", "haven"))]
_COLUMNS = ["company", "city"]


def make_firms(
    n_firms: int = 2000, n_queries: int = 600, n_labelled: int = 600, seed: int = 0
) -> dict[str, pa.Table]:
    """The tables of `sample.make_sample`. A third of the queries are not in the registry."""
    rng, n_strangers, firms = random.Random(seed), n_queries // 3, dict[tuple[str, ...], tuple[int, str]]()
    while len(firms) < n_firms + n_strangers + n_labelled:
        own = "".join(rng.choices(_SYLLABLES, k=rng.randint(2, 4))).title()
        for trade in rng.sample(_TRADES, rng.choice((1, 1, 1, 2))):  # Some are sisters.
            firms[tuple(filter(None, (own, trade, rng.choice(_MORE))))] = (
                rng.randrange(len(_FORMS)),
                rng.choice(_TOWNS),
            )
    everyone = rng.sample(list(firms), len(firms))
    listed, labelled = everyone[:n_firms], everyone[n_firms + n_strangers :][:n_labelled]

    def entry(name: tuple[str, ...]) -> list[str]:
        return [" ".join((*name, _FORMS[firms[name][0]][0])), firms[name][1]]

    def bill(name: tuple[str, ...]) -> list[str]:
        words = [_SHORT.get(word, word) if rng.random() < 0.5 else word for word in name]
        if rng.random() < 0.2:
            at = rng.randrange(1, len(words[0]))
            words[0] = words[0][:at] + words[0][at + 1 :]
        words = [*words[: 2 if rng.random() < 0.15 else None], rng.choice(("", *_FORMS[firms[name][0]]))]
        text = " ".join(words).strip()
        return [text.upper() if rng.random() < 0.3 else text, firms[name][1] * (rng.random() < 0.8)]

    asked = rng.sample(range(n_firms), n_queries - n_strangers) + list(range(n_firms, n_firms + n_strangers))
    rng.shuffle(asked)
    train = [[f"e{at}", *write(name)] for at, name in enumerate(labelled) for write in (entry, bill, bill)]
    return {
        "registry": _table(["id", *_COLUMNS], [[f"r{at}", *entry(name)] for at, name in enumerate(listed)]),
        "queries": _table(["id", *_COLUMNS], [[f"q{n}", *bill(everyone[at])] for n, at in enumerate(asked)]),
        "truth": _table(
            ["query_id", "registry_id"], [[f"q{n}", f"r{at}" * (at < n_firms)] for n, at in enumerate(asked)]
        ),
        "train": _table(["id", "entity", *_COLUMNS], [[f"t{n}", *row] for n, row in enumerate(train)]),
    }


def _table(titles: list[str], rows: list[list[str]]) -> pa.Table:
    return pa.table({title: text_column([row[at] for row in rows]) for at, title in enumerate(titles)})
