import os
import shutil
import socket
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.browser.pages import MARKUP, explorer, fits_a_phone
from tests.conftest import EXAMPLES, norm, refused


def status_of(page, name):
    return page.get_by_role("row").filter(has=page.get_by_role("button", name=name, exact=True))


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def test_a_changed_fact_changes_the_verdict_and_a_fix_ends_the_violation(page, write):
    with explorer(EXAMPLES / "drone.norm") as address:
        page.goto(address)
        expect(page.get_by_role("status")).to_have_text("No norm is violated.")
        page.get_by_label("altitude").press_sequentially("0")
        page.get_by_label("altitude").fill("150")
        expect(page.get_by_role("status")).to_have_text("1 norm violated, at a cost of 3.")
        expect(page.get_by_label("altitude")).to_be_focused()
        expect(page.locator("#reasons")).to_contain_text("altitude is 150")
        assert page.get_by_alt_text("The debate about ceiling").evaluate("x => x.naturalWidth")
        assert fits_a_phone(page)

        rules = (EXAMPLES / "drone.norm").read_text("utf-8") + page.inner_text("#test")
        assert "ceiling violated" in rules
        assert norm("test", write("pasted.norm", rules)).exit_code == 0

        expect(page.locator("#fixes")).to_contain_text("altitude at most 120: complied")
        press(page, "Try it")
        expect(status_of(page, "ceiling")).to_contain_text("complied")
        assert float(page.get_by_label("altitude").input_value()) <= 120

        page.get_by_label("battery").fill("lots")
        expect(page.locator("#error")).to_contain_text("`battery` is a number")


def test_a_deadline_is_missed_by_adding_steps(page):
    with explorer(EXAMPLES / "time/sale.norm") as address:
        page.goto(address)
        expect(page.locator("#duties")).to_contain_text("deliver open, due on 2026-01-31")
        page.get_by_label("How much later").fill("30 days")
        press(page, "Add a step")
        expect(page.get_by_role("heading", name="Facts of step 2")).to_be_visible()
        page.get_by_label("event").select_option("reminder")
        expect(page.locator("#duties .life")).to_have_count(1)
        expect(status_of(page, "deliver")).to_contain_text("pending")

        page.get_by_label("How much later").fill("1 second")
        press(page, "Add a step")
        expect(status_of(page, "deliver")).to_contain_text("violated")
        expect(page.locator("#duties")).to_contain_text("deliver missed, due on 2026-01-31")
        press(page, "End the case")
        expect(page.get_by_role("status")).to_have_text("2 norms violated, at a cost of 6.")
        assert fits_a_phone(page)


def test_a_saved_error_shows_and_then_clears(page, write):
    write("words.norm", "input stopped")
    rules = 'include "words.norm"\nnorm go: forbid stopped\n'
    with explorer(write("rules.norm", rules)) as address:
        page.goto(address)
        page.get_by_label("stopped").check()
        expect(status_of(page, "go")).to_contain_text("violated")
        write("rules.norm", rules + "norm late forbid")
        expect(page.locator("#error")).to_contain_text("rules.norm:3:")
        expect(page.get_by_role("status")).to_have_count(0)
        write("rules.norm", rules.replace("stopped", "stopped weight 7"))
        expect(page.get_by_role("status")).to_have_text("1 norm violated, at a cost of 7.")
        expect(page.locator("#error")).to_have_count(0)
        write("words.norm", "input parked, stopped")
        expect(page.get_by_label("parked")).not_to_be_checked()
        expect(page.get_by_label("stopped")).to_be_checked()
    expect(page.locator("#offline")).to_be_visible()


def test_it_steps_through_a_log_and_writes_nothing(page, write):
    files = [shutil.copy(EXAMPLES / f"time/sale.{suffix}", ".") for suffix in ("norm", "csv")]
    with explorer(*files, env=os.environ | {"TMPDIR": str(Path.cwd())}) as address:
        page.goto(address)
        expect(page.get_by_label("order")).to_have_value("A")
        press(page, "Next")
        expect(page.get_by_label("Row in case 2 of 4")).to_have_value("7")
        expect(status_of(page, "deliver")).to_contain_text("violated")
        page.get_by_label("at", exact=True).fill("2026-02-01")
        expect(status_of(page, "deliver")).to_contain_text("pending")
        press(page, "Copy the case up to here")
        expect(page.locator("#test")).to_contain_text('given order = "B"')
        assert sorted(os.listdir()) == ["sale.csv", "sale.norm"]


def test_users_text_stays_text(page, write):
    rules = f"""
    input `{MARKUP}`: "{MARKUP}" | b
    input who: text
    case who
    norm `{MARKUP} 2` "{MARKUP}": forbid `{MARKUP}` != b and who != "b{MARKUP}"
    norm later: oblige `{MARKUP}` == b within 2 steps when true
    test "{MARKUP}" {{
      given `{MARKUP}` = "{MARKUP}", who = "\\"{MARKUP}"
      expect cost = 1
    }}
    """
    with explorer(write("<i>.norm", rules)) as address:
        page.goto(address)
        expect(page.locator("#fixes")).to_contain_text(MARKUP)
        expect(page.get_by_label("who")).to_have_value(f'"{MARKUP}')
        assert page.inner_text("body").count(MARKUP) > 10
        assert page.locator("#stray, i, img:not([src^='data:'])").count() == 0
        write("<i>.norm", MARKUP)
        expect(page.locator("#error")).to_contain_text(MARKUP)
        assert page.locator("#stray, img").count() == 0


def test_it_answers_only_its_own_page(page):
    with explorer(EXAMPLES / "drone.norm") as address, explorer(EXAMPLES / "taxi.norm") as other:
        own = urlsplit(address)

        def status(**headers):
            connection = HTTPConnection(own.hostname, own.port)
            connection.request("GET", "/version", headers=headers)
            with connection.getresponse() as response:
                connection.close()
                return response.status

        assert own.hostname == "127.0.0.1"
        assert status() == status(Host=f"localhost:{own.port}") == 200
        assert status(Host=f"rebound.example:{own.port}") == 403
        assert status(Origin="http://elsewhere.example") == status(Origin="null") == 403
        assert status(Origin=other.removesuffix("/")) == 403

        page.goto(other)
        with page.expect_response(address) as arrival:
            page.evaluate("address => { location = address }", address)
        assert arrival.value.status == 403


def test_what_cannot_start_gets_a_message(write):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "cannot listen on port" in refused("play", EXAMPLES / "drone.norm", "--port", port)
    assert "missing.norm" in refused("play", "missing.norm")
    assert "no column" in refused("play", EXAMPLES / "drone.norm", write("t.csv", "a\n1"))
