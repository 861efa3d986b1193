% Grounded labels (Dung, 1995), with supports and an operator's overrides.
%
% `in` and `out` rest on each other positively, which makes them the least fixpoint.
% With `not in(Y)` for `out(Y)`, this would be stable semantics.

#defined attacks/2. #defined attacks_if/3. #defined supports/2. #defined supports_if/3.
#defined override/2.

open(X) :- present(X), not override(X,_).

% An attack or a support with a guard counts only where the guard is true.
harmless(Y,X) :- attacks_if(Y,X,_), out(Y).
harmless(Y,X) :- attacks_if(Y,X,G), not true(G).
helpless(Y,X) :- supports_if(Y,X,_), out(Y).
helpless(Y,X) :- supports_if(Y,X,G), not true(G).

% In: all its attackers are out, or a supporter is in.
in(X)  :- open(X), out(Y) : attacks(Y,X); harmless(Y,X) : attacks_if(Y,X,_).
in(X)  :- open(X), supports(Y,X), in(Y).
in(X)  :- open(X), supports_if(Y,X,G), true(G), in(Y).

% Out: an attacker is in, and all its supporters are out.
beset(X) :- attacks(Y,X), in(Y).
beset(X) :- attacks_if(Y,X,G), true(G), in(Y).
out(X) :- open(X), beset(X), out(Y) : supports(Y,X); helpless(Y,X) : supports_if(Y,X,_).

% What is absent counts as out, and nothing revives it.
out(X) :- node(X), not present(X).

in(X)  :- override(X,on), present(X).
out(X) :- override(X,off).
