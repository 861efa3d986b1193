% Advice: one block, in which some inputs are left to choose. Each answer set is an option.
%
% What those inputs decide outside clingo is `given`, and is free at first. Its true value is added
% as a constraint on `has`, for each case that comes up.

#defined option/2. #defined assume/1. #defined duty/1.

1 { picks(I,V) : option(I,V) } 1 :- option(I,_).
:- assume(F), not possible(F).

has(V,B) :- input(V,B).
has(V,B) :- report(V,B).

% A norm in doubt counts as broken.
broken(N) :- duty(N), status(N,violated).
broken(N) :- duty(N), unknown(N).
broken(N) :- duty(N), status(N,undecided), not kept(N).
broken(N) :- duty(N), status(N,undecided), last_chance(N,_).

#show picks/2.

% History marks a norm with a deadline. That starts free, and is pinned down as answers are checked.
#defined may_be_marked/1.
{ marked(N) } :- may_be_marked(N).
unknown(N)    :- marked(N).
