% Preferred extensions as minimal models, after Sakama and Rienstra. Unlike largest.lp, this
% stays right under constraints, assumptions and cautious reasoning.
%
% Each argument is upheld, doubted or both; both means undecided. The models are the admissible
% labellings, and the minimal ones decide as much as can be decided.

#defined att/2.

upheld(X) ; doubted(X) :- arg(X).

doubted(X) :- att(Y,X), upheld(Y).
upheld(X)  :- arg(X), doubted(Y) : att(Y,X).

in(X)  :- arg(X), not doubted(X).
out(X) :- arg(X), not upheld(X).

#show.
#show X : in(X).
