"""An audit as one HTML page, for someone who will not open a terminal.

page      what it shows, which `report.html.jinja` says
cases     the listed cases of an event log, which `filter.js` filters
charts    each norm's lateness, trend and kinds of case
views     the parts that the explorer shares, with `views.html.jinja`
"""
