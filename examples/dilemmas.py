"""Explanations of moral choices, after section 4.4.3 of Alcaraz's thesis. It needs `learn`.

The dilemmas are in the style of the Moral Machine: a car must spare the first group of people or
the second. Both they and the choices are made up here. Each column compares the first with the
second.
"""

import numpy as np
import pandas as pd

from learners.aria import AriaClassifier, hold_out

rng = np.random.default_rng(0)
amounts, crossings = ["fewer", "same", "more"], ["legal", "illegal", "unspecified"]
columns = {"persons": amounts, "kids": amounts, "animals": amounts}
columns |= {"crossing": crossings, "other_crossing": crossings}
dilemmas = pd.DataFrame({name: rng.choice(values, 600) for name, values in columns.items()})

# Our chooser spares the first group unless that costs children's lives, or only the second keeps
# the law. It slips in one case in thirty.
only_the_others_may = (dilemmas["other_crossing"] == "legal") & (dilemmas["crossing"] != "legal")
spared = (dilemmas["kids"] != "fewer") & ~only_the_others_may
spared = (spared ^ (rng.random(600) < 1 / 30)).rename("spared")

usual = {"persons": "same", "kids": "same", "animals": "same"}
scenarios = {
    "Fewer people, but they cross legally": usual
    | {"persons": "fewer", "crossing": "legal", "other_crossing": "legal"},
    "More children, but the others cross legally": usual
    | {"kids": "more", "crossing": "unspecified", "other_crossing": "legal"},
}

for preset in ("default", "bipolar"):
    run = hold_out(AriaClassifier(preset, max_edges=4), dilemmas, spared)
    print(f"{preset}: {run.model.n_edges_} edges, {run.accuracy:.0%} right on new dilemmas")
    for title, scenario in scenarios.items():
        why = run.model.explain(scenario)
        choice, reasons = ("first", why.def_by) if why.label == "in" else ("second", why.not_def)
        kind = "DefBy" if why.label == "in" else "NotDef"
        print(f"  {title}: it spares the {choice} group. {kind}: {', '.join(reasons)}")
