"""The clerk's page in Chromium. Without one these are skipped, unless FASTID_BROWSER names the one to use."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import fastid
from tests.resolve.kit import queue
from tests.service.kit import serving

BROWSER = os.environ.get("FASTID_BROWSER") or next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
pytestmark = [
    pytest.mark.skipif(not BROWSER, reason="no Chromium"),
    pytest.mark.filterwarnings("ignore::UserWarning"),
]

MARKUP = "<img src=x onerror=alert(1)><b>Roe</b>"


@pytest.fixture(scope="module")
def clinic(make_folder):
    """Two people who are alike, and a record that fits both."""
    index = fastid.Index.open(folder := make_folder())
    odile = {"first_name": "Odile", "last_name": "Farthingale", "birth_date": "1966-02-03"}
    index.add([odile | {"id": key, "entity": key} for key in ("one", "two")])
    index.add({"id": "<i>/</i>", "first_name": "Quentin", "last_name": MARKUP, "birth_date": "1931-05-06"})
    assert index.resolve(odile | {"id": "doubt", "first_name": "Odille"})["status"].to_pylist() == ["review"]
    with serving(folder, "--writable", FASTID_READ_TOKEN="glasses", FASTID_WRITE_TOKEN="pen") as service:
        yield index, service


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)


@pytest.fixture
def page(browser, clinic):
    page, faults, url = browser.new_page(), [], clinic[1].url
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
    page.goto(f"{url}/review#token=pen")
    expect(page.get_by_label("First name")).to_be_focused()
    yield page
    page.close()
    assert faults == []


def press(page, key):
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")
    page.keyboard.press(key)
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def test_the_token_leaves_the_address_and_can_be_typed_too(page, clinic):
    assert page.url == f"{clinic[1].url}/review"
    page.evaluate("sessionStorage.clear()")
    page.reload()
    page.get_by_label("Token").fill("glasses")
    press(page, "Enter")
    expect(page.get_by_label("First name")).to_be_focused()


def test_a_lookup_shows_markup_as_text(page):
    for label, value in {"First name": "Quintin", "Last name": MARKUP, "Birth date": "05/06/1931"}.items():
        page.get_by_label(label).fill(value)
    press(page, "Enter")
    expect(page.get_by_role("status")).to_contain_text("YYYY-MM-DD")
    page.get_by_label("Birth date").fill("1931-05-06")
    press(page, "Enter")
    expect(best := page.locator("#found .card")).to_have_count(1)
    expect(best).to_contain_text(MARKUP)
    expect(best).to_contain_text("one slip apart")
    expect(best.locator("mark")).to_have_text(["i", "e"])
    best.get_by_role("button", name="<i>/</i>").click()
    expect(page.locator("#person")).to_contain_text(MARKUP)
    assert page.locator("img, b, i").count() == 0


def test_a_dates_differences_are_marked_by_position(page):
    for label, value in {"First name": "Quentin", "Last name": MARKUP, "Birth date": "1931-05-60"}.items():
        page.get_by_label(label).fill(value)
    press(page, "Enter")
    expect(page.locator("#found .card").first.locator("mark")).to_have_text(["60", "06"])


def test_decisions_from_the_keyboard_are_signed_and_can_be_undone(page, clinic):
    index, _ = clinic
    ids, *_ = pairs = queue(index)
    page.get_by_role("button", name="Doubtful pairs").click()
    press(page, "y")
    expect(page.get_by_role("status")).to_contain_text("Enter your name")
    page.keyboard.type("Nuny <b>")  # Its letters are keys too.
    for key in ("Enter", "c", "u", "Enter", "y"):
        press(page, key)
    assert index.person(ids[0]).id == index.person(ids[1]).id
    last = index.history(ids[0]).to_pylist()[-1]
    assert (last["action"], last["by"], last["note"]) == ("link", "Nuny <b>", "u")
    press(page, "u")
    assert index.person(ids[0]).id != index.person(ids[1]).id
    assert page.locator("#pair thead button").all_inner_texts()[:2] == list(ids)
    press(page, "n")
    assert len(queue(index)) == len(pairs) - 1

    page.get_by_role("button", name="Look up").click()
    page.get_by_label("Or the id").fill(ids[0])
    press(page, "Enter")
    row = page.get_by_role("row").filter(has_text="marked different")
    row.get_by_role("button", name="Undo").click()
    expect(row).to_contain_text(re.compile("Nuny <b>.*Undone by"))
    assert queue(index) == pairs


def test_a_rival_stands_beside_a_pair_and_a_person_is_split_and_linked(page, clinic):
    index = clinic[0]
    zora = {"first_name": "Zora", "last_name": "Quillfeather", "birth_date": "1979-04-14", "city": "Dunmere"}
    index.add([zora | {"id": key, "entity": key} for key in ("sister1", "sister2")])
    index.resolve(zora | {"id": "either"})
    page.get_by_role("button", name="Doubtful pairs").click()
    expect(page.locator("#pair h1")).to_contain_text("Pair 1")
    while "either" not in page.locator("#pair").inner_text():
        page.get_by_role("button", name="Skip").click(timeout=2000)
    expect(page.locator("#pair thead")).to_contain_text(
        re.compile(r"either, .* likely to be sister|sister\d, .* likely to be either")
    )

    ivo = {"birth_date": "1952-04-14", "city": "Harwick", "phone": "5550142871"}
    index.resolve(ivo | {"id": "parts", "first_name": "Ivo", "last_name": "Brandvold"})
    index.resolve(ivo | {"id": "whole", "Name": "Ivo Brandvold", "birth_date": "04/14/1952"})
    page.get_by_role("button", name="Look up").click()
    page.get_by_label("Your name").fill("M. Ott")
    page.get_by_label("Or the id").fill("whole")
    press(page, "Enter")
    person = page.locator("#person")
    expect(person.get_by_role("cell", name="Brandvold", exact=True)).to_have_count(2)
    assert person.locator("mark").count() == 0
    person.get_by_role("checkbox", name="parts").check()
    person.get_by_role("button", name="Split off").click()
    expect(page.get_by_role("status")).to_contain_text("Done")
    assert index.person("whole").record_ids == ("whole",)
    page.get_by_label("Link the record").fill("parts")
    person.get_by_role("button", name="Link", exact=True).click()
    expect(page.get_by_role("status")).to_contain_text("undo it first")
    index.add({"id": "late", "first_name": "Yvo"})
    page.get_by_label("Link the record").fill("late")
    person.get_by_role("button", name="Link", exact=True).click()
    expect(person.get_by_role("checkbox")).to_have_count(2)
