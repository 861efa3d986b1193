% The tree of attacks with exactly k edges that makes the fewest errors.
%
% Slot 0 is the target, and each other slot holds a node and attacks an earlier slot.
% rows(R,P,N) and present(X,R) are as in knock_out.lp. Node 1 is present on every row.

slot(1..k).
1 { holds(S,X) : node(X) } 1 :- slot(S).
1 { attacks(S,0..S-1) } 1 :- slot(S).

% One numbering for each tree: breadth first, and siblings by their nodes.
:- attacks(S,T), attacks(S+1,U), U < T.
from(S,X) :- holds(S,X).
from(S,X-1) :- from(S,X), X > 1.
:- attacks(S,T), attacks(S+1,T), holds(S+1,X), from(S,X+1).

% As in the search, λ stands once at most, and attacks the target.
:- holds(S,1), S > 1.

raised(0,R) :- rows(R,_,_).
raised(S,R) :- holds(S,X), present(X,R).
out(T,R) :- attacks(S,T), raised(S,R), not out(S,R).

% Implied, but it lets the solver reason from a row to the nodes that a slot can hold.
:- slot(S), rows(R,_,_), raised(S,R), holds(S,X), not present(X,R).

#minimize { N,R : rows(R,_,N), not out(0,R); P,R : rows(R,P,_), out(0,R); 0 }.

#show holds/2. #show attacks/2.
