r"""The `.norm` language: parsing text, checking it, and compiling it to a graph for the solver.

    loading           the entry points, which turn a file or a text into a `Program`
    loader            reads a file and its includes, with the help of `text_files`
    source            the text of a file, and spans of it
    syntax            parses text into statements and expressions, and prints them again
    checks            turns statements into a `program`, or into the errors of `diagnostics`
    circuit           turns a program into a graph of dependencies, and that into ASP facts
    numbers, times    the exact meaning of numerals; times, dates and durations
    stored            a program as plain data, for pickles and saved monitors
    symbols           where each name is declared and used, for editors
    graphs, caching   algorithms on directed graphs; caches that take no lock
    collector         pauses the garbage collector

This package imports no other part of normkit. Lark loads only once a program is read.

>>> from norms_dsl import load_text
>>> program = load_text("input smoking \n norm no_smoking: forbid smoking")
>>> program.norms["no_smoking"].modality
'forbid'
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
