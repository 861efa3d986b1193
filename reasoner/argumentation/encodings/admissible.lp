% With conflict_free.lp: an admissible set attacks each attacker of its members.

:- in(X), att(Y,X), not out(Y).
