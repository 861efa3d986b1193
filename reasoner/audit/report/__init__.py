"""An audit as one HTML page, for someone who will not open a terminal.

`page` chooses what it shows, and `cases` that of an event log. `report.html.jinja` says it, and
Jinja escapes every value.
"""
