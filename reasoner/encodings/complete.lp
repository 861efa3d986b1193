% With conflict_free.lp: a complete extension holds exactly the arguments that it defends.

undefended(X) :- att(Y,X), not out(Y).

:- in(X), undefended(X).
:- arg(X), not in(X), not undefended(X).
