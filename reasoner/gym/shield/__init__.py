"""Blocking the actions that would lead to a violation.

wrapper     `ShieldWrapper`, and the model of a shielded environment
exact       which actions are safe for ever, in a finite model
lookahead   which are safe for one step, by a user's forecast
parallel    a shield for each of many agents
"""
