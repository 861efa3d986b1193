% Labels under sceptical preferred semantics, in one program. The optimal answer set is the verdict.
%
% Each node Q has two sceptics. One looks for a preferred extension that does not hold Q, and one
% for a preferred extension that does not attack it. Q is in, or out, if that sceptic finds none.

#defined attacks/2. #defined attacks_if/3. #defined override/2. #defined stratum/2.

sceptic((Q,in); (Q,out)) :- node(Q).

% A label depends only on the nodes from which attacks lead to it.
hears((Q,L),Q) :- sceptic((Q,L)).
hears(S,Y)     :- hears(S,X), attacks(Y,X).
hears(S,Y)     :- hears(S,X), attacks_if(Y,X,_).

open(X) :- present(X), not override(X,_).

% Each sceptic picks a preferred extension, as a minimal model (after Sakama and Rienstra).
% A node is upheld, doubted or both; both means undecided.
upheld(S,X) ; doubted(S,X) :- hears(S,X), open(X).
doubted(S,X) :- hears(S,X), open(X), attacks(Y,X), upheld(S,Y).
upheld(S,X)  :- hears(S,X), open(X), doubted(S,Y) : attacks(Y,X);
                harmless(S,Y,X) : attacks_if(Y,X,_).

% An attack with a guard counts only where the guard is true.
doubted(S,X)    :- hears(S,X), open(X), attacks_if(Y,X,G), true(G), upheld(S,Y).
harmless(S,Y,X) :- hears(S,X), attacks_if(Y,X,_), doubted(S,Y).
harmless(S,Y,X) :- hears(S,X), attacks_if(Y,X,G), not true(G).

doubted(S,X) :- hears(S,X), not present(X).
doubted(S,X) :- hears(S,X), override(X,off).
upheld(S,X)  :- hears(S,X), override(X,on).

finds(Q,in)  :- doubted((Q,in),Q).
finds(Q,out) :- upheld((Q,out),Q).

in(Q)  :- node(Q), not finds(Q,in).
out(Q) :- node(Q), not finds(Q,out).

% Every sceptic that can succeed does. Status tests read lower strata, so those come first.
#maximize { 1 @ -K, Q, L : finds(Q,L), stratum(Q,K) }.
