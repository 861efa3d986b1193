"""The `.norm` language: text, to a checked program, to ASP facts.

    loading           the whole way, from a file to a program
    loader, source    files and their includes, and places in them; `text_files` reads them
    syntax            text, to statements and expressions, and back
    checks            statements, to a `program`; `diagnostics` are its errors and warnings
    circuit           a program, to a graph of dependencies, to facts
    numbers, times    what a numeral means, exactly; times and durations
    symbols           where each name is declared and used, for editors
    graphs, caching   walks of any directed graph; a cached property that is safe in threads

This package imports no other part of normkit. Lark loads only once a program is read.

>>> from norms_dsl import load_text
>>> program = load_text("input smoking \\n norm no_smoking: forbid smoking")
>>> program.norms["no_smoking"].modality
'forbid'
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
