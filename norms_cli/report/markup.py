"""HTML as a tree of elements, so that a user's text can only ever be text."""

import base64
from collections.abc import Iterable, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from norms_dsl.diagnostics import printable

Content = str | Element | None

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def tag(name: str, /, *content: Content, **attributes: str) -> Element:
    element = Element(name, {key.rstrip("_"): printable(one) for key, one in attributes.items()})
    for part in content:
        if isinstance(part, Element):
            element.append(part)
        elif part and len(element):
            element[-1].tail = (element[-1].tail or "") + printable(part)
        elif part:
            element.text = (element.text or "") + printable(part)
    return element


def table(
    header: Sequence[str], rows: Iterable[Sequence[Content]], numeric: Iterable[int]
) -> Element:
    """It scrolls sideways on a narrow screen."""
    right = set(numeric)

    def line(kind: str, cells: Sequence[Content]) -> Element:
        looks = ({"class_": "number"} if place in right else {} for place in range(len(cells)))
        return tag(
            "tr", *(tag(kind, cell, **look) for cell, look in zip(cells, looks, strict=True))
        )

    body = tag("tbody", *(line("td", row) for row in rows))
    return tag("div", tag("table", tag("thead", line("th", header)), body), class_="scroll")


def picture(svg: bytes, description: str) -> Element:
    source = "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
    return tag("img", src=source, alt=description)


def document(title: str, *body: Content) -> str:
    """A page that needs no other file, and may load none."""
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", **{"http-equiv": "Content-Security-Policy", "content": _POLICY}),
        tag("title", title),
        tag("style", Path(__file__).with_name("style.css").read_text(encoding="utf-8")),
    )
    page = tag("html", head, tag("body", tag("main", *body)), lang="en")
    return "<!doctype html>\n" + tostring(page, encoding="unicode", method="html") + "\n"
