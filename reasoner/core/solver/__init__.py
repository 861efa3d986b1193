"""Finding facts that meet a goal, or proving that there are none.

symbolic       programs and goals as one ASP program, whose inputs `free.lp` leaves free
shared_parts   finds what two versions have in common, which is then encoded once
search         clingo's search through that program
deadline       the time limit of a search
linear         numeric expressions as linear forms
arithmetic     finds numbers that fit linear inequalities, with Z3
options        finds values for some flags and choices, with all other facts fixed, for advice
preferences    checks whether `prefer` lines that form a cycle can hold together
"""
