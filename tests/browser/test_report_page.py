from pathlib import Path

from playwright.sync_api import expect

from tests.browser.pages import MARKUP, fits_a_phone
from tests.conftest import norm

RULES = """
input order, event, region: text
input at: time
case order
clock at
norm deliver: oblige event == "delivered" within 3 days when event == "signed"
norm polite: forbid event == "insult"
"""
LOG = f"""order,event,region,at
A,signed,north,2026-01-01
B,signed,{MARKUP},2026-02-01
{MARKUP},insult,south,2026-03-01
D,signed,south,2026-03-01
D,delivered,south,2026-03-02
"""


def test_the_filter_finds_cases_and_text_stays_text(page, write):
    norm("audit", write("r.norm", RULES), write("log.csv", LOG), "--report", "r.html")
    page.goto(Path("r.html").absolute().as_uri())
    shown = page.locator("details.case:visible summary")
    expect(shown).to_have_count(3)
    page.get_by_role("searchbox").fill("NORTH signed")
    expect(shown).to_have_text(["order A violates deliver, at a cost of 1"])
    page.get_by_role("searchbox").fill("")
    page.get_by_label("The violated norm").select_option(label="polite")
    expect(shown).to_have_text([f"order {MARKUP} violates polite, at a cost of 1"])
    expect(page.locator("output")).to_have_text("1 of the 3 listed")
    expect(page.get_by_role("rowheader", name=f"region: {MARKUP}")).to_be_visible()
    assert page.locator("#stray, img").count() == 0
    assert fits_a_phone(page)
