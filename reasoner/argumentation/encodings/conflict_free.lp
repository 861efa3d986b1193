% The conflict-free sets of a framework arg/1, att/2 (Dung, 1995).

#defined att/2.

{ in(X) } :- arg(X).
out(X) :- att(Y,X), in(Y).
:- in(X), out(X).

#show.
#show X : in(X).
