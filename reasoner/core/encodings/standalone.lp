% What a compiled program shows.

#defined assume/1. #defined unknown/1. #defined argument/1.

#show status/2.
#show unknown/1.
#show label(X,L) : label(X,L), argument(X).

% Facts that make an assumption false have no answer.
:- assume(F), not possible(F).
