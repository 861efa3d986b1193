% With conflict_free.lp: a stable extension attacks all that it leaves out.

:- arg(X), not in(X), not out(X).
