"""Finding facts that meet a goal, or proving that there are none.

symbolic            programs and goals as one ASP program, whose inputs `free.lp` leaves free
shared_parts        what two versions have in common, which is then encoded once
search, deadline    clingo's search through that program, within a time limit
linear, arithmetic  comparisons as linear inequalities; numbers that fit them, by Z3
options             values for some flags and choices, with all other facts fixed, for advice
preferences         whether `prefer` lines that form a cycle can hold together
"""
