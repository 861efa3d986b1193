"""Gymnasium's vector environments. `NormWrapper` gives these wrappers where they fit.

one_by_one    judging one environment at a time
batched       the same, with one call of the facts function for all of them
batch_judge   the judge under that, which decides each kind of step once
situations    which steps are alike
rulings       verdicts as arrays
"""
