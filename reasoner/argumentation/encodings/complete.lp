% With admissible.lp: a complete extension holds every argument that it defends.

:- arg(X), not in(X), out(Y) : att(Y,X).
