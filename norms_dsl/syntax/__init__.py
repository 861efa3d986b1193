"""Text to syntax trees, and back. Nothing here knows what a name refers to.

grammar.lark, tokens, parser    text, to trees
expressions, statements         the trees
errors                          a syntax error, in the author's terms
printer, formatter              trees to text; a whole file, to the one layout
"""
