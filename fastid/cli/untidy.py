"""The tutorial's files: the invented sample, as two offices might have exported it."""

import csv
import io
from collections.abc import Iterable, Sequence

from fastid.sample import make_sample


def untidy_files() -> dict[str, bytes]:
    """The content of each file, by its name."""
    sample = make_sample(train=0)
    members = [
        ["Member list of the Ashfield Library"],
        ["All of these people are invented"],
        [],
        ["Member No", "Surname", "First Name", "Date of Birth", "Street", "Town", "Postcode", "Phone"],
    ]
    for row in sample["registry"].to_pylist():
        phone = row["phone"] and f"({row['phone'][:3]}) {row['phone'][3:6]}-{row['phone'][6:]}"
        named = [
            _member(row["id"]),
            row["last_name"].upper(),
            row["first_name"],
            _day_first(row["birth_date"], "."),
        ]
        members.append([*named, row["street"], row["city"], row["postcode"], phone])
    visitors = [["Ticket", "Full name", "Born", "Street", "Town", "ZIP", "Phone"]]
    for row in sample["queries"].to_pylist():
        name = f"{row['first_name']} {row['last_name']}".strip()
        named = [_ticket(row["id"]), name, _day_first(row["birth_date"], "/")]
        visitors.append(
            [*named, row["street"], row["city"], row["postcode"].lstrip("0"), row["phone"] or "N/A"]
        )
    truth = [[_ticket(row["query_id"]), _member(row["registry_id"])] for row in sample["truth"].to_pylist()]
    return {
        "members.csv": _csv(members, ";").encode("cp1252"),
        "visitors.csv": _csv(visitors, ",").encode("utf-8-sig"),
        "truth.csv": _csv([["query_id", "registry_id"], *truth], ",").encode(),
    }


def _member(key: str) -> str:
    return key and f"M{int(key[1:]) + 1:04}"


def _ticket(key: str) -> str:
    return f"T{int(key[1:]) + 1:03}"


def _day_first(date: str, mark: str) -> str:
    return mark.join(reversed(date.split("-")))


def _csv(rows: Iterable[Sequence[str]], separator: str) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()
