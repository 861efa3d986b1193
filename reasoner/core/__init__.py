"""The core of the judge: it computes the status and the cost of each norm from some facts.

    inputs, overrides   check the facts and an operator's settings, and turn them into numbers
    calendar            local time, months and working time; computes deadlines
    atoms               computes the truth of each flag and comparison from those numbers
    blocks              cuts the circuit into small blocks, which clingo solves under `encodings`
    engine              runs all of those in turn, then checks assumptions and computes costs
    priorities          the order among norms, and among outcomes by their costs
    solver              the inverse problem: finds facts that have a given result

The engine's result is a *state*, with a byte for each vertex of the circuit. Only this package
knows what those bytes mean. The rest of normkit reads them through `verdict`, through `trace` with
its `past`, or through `batch`.
"""
