% A set's range is its members and all that they attack. Semi-stable extensions are the complete
% ones with a maximal range; stage extensions, the conflict-free sets with a maximal range.
% The heuristic only saves steps: semantics.py proves each range maximal.

range(X) :- in(X).
range(X) :- out(X).

#heuristic range(X) : arg(X). [1,true]

% Switches on the constraints that rule out the ranges already seen.
{ unseen }.
