"""The report: an audit as one HTML page, for someone who will not open a terminal.

page      gathers what the page shows, and renders `report.html.jinja`
cases     the cases of an event log that are listed, which `filter.js` filters
charts    each norm's charts of lateness, trend and kinds of case
views     the parts that the explorer shares, with `views.html.jinja`
"""
