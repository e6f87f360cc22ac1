"""The report stands alone, keeps users' text as text, and draws what it is given."""

import re
from html.parser import HTMLParser
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from fastid.report import charts
from fastid.report.numbers import percent
from fastid.tables import write_table
from tests.command import rows_of, run

HOSTILE = "<script>alert('x')</script>"
MATCH = ("match", "registry.csv", "queries.csv", "--model", "model", "-o", "out.csv")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def all(self, name):
        return [attributes for tag, attributes in self.elements if tag == name]


def opened(path):
    page = Page(Path(path).read_text(encoding="utf-8"))
    assert not {tag for tag, _ in page.elements} & {"script", "link", "img", "iframe", "a"}
    assert "url(" not in page.text and "@import" not in page.text
    for _, attributes in page.elements:
        assert not {"src", "href"} & set(attributes)
        assert not any("nan" in value or "inf" in value for value in attributes.values())
    return page


@pytest.mark.usefixtures("desk")
def test_both_reports_are_whole_and_keep_text_as_text(sample):
    queries = sample["queries"]
    queries = queries.set_column(0, "id", [[HOSTILE + key for key in queries["id"].to_pylist()]])
    queries = queries.set_column(2, "middle_name", [[f'"><img src=x>{at}' for at in range(len(queries))]])
    write_table(queries.append_column("<iframe>", queries["sex"]), "queries.csv")
    write_table(sample["truth"].set_column(0, "query_id", queries["id"]), "truth.csv")
    run(*MATCH, "--report", "expected.html", "--explain", "--side-by-side", "--quiet")
    run("evaluate", "out.csv", "truth.csv", "--report", "measured.html", "--model", "model")
    expected, measured = opened("expected.html"), opened("measured.html")
    for page, n_charts in ((expected, 2), (measured, 3)):
        assert HOSTILE in page.text and '"><img src=x>' in page.text and "<iframe>" in page.text
        assert "What the model relies on" in page.text and "For: " in page.text
        assert (len(page.all("svg")), len(page.all("article"))) == (n_charts, 8)
    assert "birth_date (date)" in expected.text and "Calibration" in measured.text


@pytest.mark.usefixtures("desk")
@pytest.mark.parametrize(("n_people", "n_queries"), [(2000, 0), (2000, 1), (1, 400), (0, 400)])
def test_reports_on_next_to_nothing(sample, n_people, n_queries):
    for name, size in (("registry", n_people), ("queries", n_queries), ("truth", n_queries)):
        write_table(sample[name].slice(0, size), f"{name}.csv")
    run(*MATCH, "--report", "expected.html")
    run("evaluate", "out.csv", "truth.csv", "--report", "measured.html")
    for name in ("expected.html", "measured.html"):
        assert re.search(rf"(?<![\d,]){n_queries} quer", opened(name).text)


def test_error_curves_step_at_their_thresholds():
    thresholds, frr, far = np.array([[np.inf, 0.9, 0.1], [1, 0.1, 0.01], [0, 0.001, 0.1]])
    page = Page(charts.error_rates(thresholds, frr, far, 0.5))
    grid = [line for line in page.all("line") if line["class"] == "grid"]
    x_of = dict(
        zip([0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999], (float(line["x1"]) for line in grid), strict=False)
    )
    y_of = dict(zip([0, 0.001, 0.01, 0.1, 1], (float(line["y1"]) for line in grid[7:]), strict=True))
    for curve, rates in zip(page.all("polyline")[::2], (frr, far), strict=True):
        points = np.array([point.split(",") for point in curve["points"].split()], float)
        drawn = np.interp([x_of[0.99], x_of[0.5], x_of[0.01]], *points.T)
        assert drawn.tolist() == [y_of[rate] for rate in rates]


def test_only_none_and_all_are_round():
    shares = [0, 1e-7, 0.0031, 0.25, 0.9996, 1 - 1e-7, 1]
    assert list(map(percent, shares)) == [
        "0%",
        "under 0.01%",
        "0.31%",
        "25.0%",
        "99.96%",
        "over 99.99%",
        "100%",
    ]


@pytest.mark.usefixtures("desk")
def test_the_report_opens_with_the_answers_and_counts_only_this_file():
    run(*MATCH, "--report", "a.html")
    text, rows = opened("a.html").text, rows_of("out.csv")
    titles = ["What to check", "Who matched", "Who did not match", "Close calls", "The errors to expect"]
    assert sorted(titles, key=text.index) == titles
    matched, unknown = (text[text.index(a) : text.index(b)] for a, b in pairwise(titles[1:4]))
    for row in rows:
        assert (f"{row['query_id']} " in matched) == (row["status"] == "match")
        assert (f"{row['query_id']} " in unknown) == (row["status"] == "unknown")
    assert "Unknown:" not in text and not re.search(r"\d (members|strangers)", text)


@pytest.mark.usefixtures("desk")
def test_each_record_is_shown_under_its_own_mapping(index, sample):
    swap = {"first_name": "last_name", "last_name": "first_name"}
    person = sample["registry"].to_pylist()[1]
    query = {swap.get(name, name): cell for name, cell in person.items()} | {"sex": "2"}
    index.match([query], mapping=swap | {"sex:2": person["sex"]}, report="a.html")
    page = Path("a.html").read_text(encoding="utf-8")
    for asked, held in ((person["first_name"],) * 2, (person["last_name"],) * 2, ("2", person["sex"])):
        assert f"<td><bdi>{asked}</bdi></td><td><bdi>{held}</bdi></td>" in page
