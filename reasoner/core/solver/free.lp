% The inputs, left free: each answer set is one way that the facts could be.
%
% Here a test, such as `speed - limit <= 0`, holds or not at will. Whether numbers exist that fit
% is asked outside, and a set of tests that none fit comes back as a constraint.

#defined flag/2. #defined option/2. #defined optional/1. #defined test/1. #defined tighter/2.
#defined among/3. #defined compares/2. #defined reads/2. #defined asks_missing/1.
#defined mutable/1. #defined counted/1. #defined at_most/2.

{ missing(I) } :- optional(I).

{ true(A) } :- flag(A,I), not missing(I).

1 { picks(I,V) : option(I,V) } 1 :- option(I,_), not missing(I).
true(A) :- among(A,I,V), picks(I,V).

{ true(T) } :- test(T).
:- tighter(T,U), true(T), not true(U).

% An atom that reads a missing input is unknown. Otherwise, a comparison is its tests.
undefined(A) :- reads(A,I), missing(I).
possible(A)  :- undefined(A), not asks_missing(A).
true(A)      :- undefined(A), asks_missing(A).
true(A)      :- compares(A,F), true(F), not undefined(A).

% To ask whether an argument matters, one copy of the program may lose it.
{ override(X,off) : mutable(X) } 1.
true(G) :- drops(G,X), override(X,off).
#defined drops/2.

% To ask for the fewest changes.
true(G) :- at_most(G,K), #count { F : counted(F), true(F) } K.

% With few nodes present, a goal rests on few tests, and its witness is short.
#heuristic present(X) : node(X). [1,false]

#show.
