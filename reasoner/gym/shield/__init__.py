"""Shields, which block the actions that would lead to a violation.

wrapper     `ShieldWrapper`, and the model of a shielded environment
exact       finding the actions that are safe for ever, in a finite model
lookahead   finding those that are safe for one step, by a user's forecast
parallel    a shield for each agent of a PettingZoo environment
"""
