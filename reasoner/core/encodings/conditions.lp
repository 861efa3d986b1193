% Conditions, in three values: false < unknown < true.
%
%   true(F)       F is true
%   possible(F)   F is true or unknown
%
% Both are least fixpoints, so a derived fact that rests only on itself is false.

#defined and/1. #defined or/1. #defined part/2.
#defined unproved/2. #defined refuted/2. #defined unsettled/2.

possible(F) :- true(F).

% `and` is the lowest of its parts. With none, it is the constant `true`.
true(G)     :- and(G), true(F) : part(G,F).
possible(G) :- and(G), possible(F) : part(G,F).

% `or` is the highest. A derived fact is the `or` of its rules.
true(G)     :- or(G), part(G,F), true(F).
possible(G) :- or(G), part(G,F), possible(F).

% `not F`: true unless F is true.
true(G)     :- unproved(G,F), not true(F).

% `~F`: swaps true and false, and keeps unknown.
true(G)     :- refuted(G,F), not possible(F).
possible(G) :- refuted(G,F), not true(F).

% `unknown(F)`.
true(G)     :- unsettled(G,F), possible(F), not true(F).
