"""The duties of norms with deadlines. A *duty* is one instance of such a norm.

rule        `Rule`, the compiled description of one norm
hearing     what one step's conditions and attacks mean for its duties
ledger      stores the duties, indexed by case, by key and by deadline
life        opens and ends them, in five stages; monitors and audits both run this
pausing     stops and restarts a deadline's count, for `paused while`
report      what a step did to them, as bits, and the atoms that tell the engine so
operator    runs the life as one of a monitor's operators
counting    how a deadline was counted, for explanations
shown_keys  a duty's key as users see it
saving      duties as plain data
view        duties as an agent observes them
"""
