"""The meaning of `priority` lines, for rulebooks, advice and agents alike.

order        a pre-order on rules
comparison   compares two outcomes under that order, and gives the reason
"""
