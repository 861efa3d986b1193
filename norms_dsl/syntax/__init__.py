"""Parsing text into syntax trees, and printing them again. Nothing here looks a name up.

grammar.lark, tokens, parser    turn text into trees
calendar_words                  does so for months, working time and holidays
expressions, statements         define the trees
kinds                           gives the kind of a value, such as number or time
errors                          words a syntax error, with help for common mistakes
printer, formatter              write a tree as text; lay out a whole file
"""
