"""What `priority` lines mean, for rulebooks, advice and agents alike.

order       a pre-order on rules
comparison  two outcomes under that order, with the reason
"""
