"""An audit as one HTML page, for someone who will not open a terminal.

page      what it says
markup    elements, whose text is always escaped
"""
