"""Judging Gymnasium's vector environments. `NormWrapper` returns these wrappers for them.

one_by_one    the wrapper that calls the facts function once for each environment
batched       the wrapper that calls it once for the whole vector
batch_judge   the judge behind `batched`, which decides each kind of step only once
situations    telling which steps are of the same kind
rulings       verdicts as arrays
"""
