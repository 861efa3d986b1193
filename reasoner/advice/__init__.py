"""What may I do now? The options that are permitted, or else the least bad.

advice      `Advice`, and `advise`, which judges a few options one by one
judging     what one option would break, and why
searching   the same answers by clingo, where the options are too many to list
"""
