"""Facts in, statuses and costs out. Only this package knows the bytes of a situation's state.

    inputs, overrides   facts and an operator's settings, checked and turned into numbers
    atoms               those numbers, to the truth of each flag and comparison
    partition, block    the circuit in small blocks, each solved by clingo under the `encodings`
    preferred           the extra blocks that preferred semantics needs
    engine              all of those in turn, and then assumptions, degrees and costs

The rest of normkit reads a result through `verdict`, `trace` with its `past`, or `batch`.
"""
