% The errors of an acyclic graph, and of each graph that is one edge larger.
%
% One more edge at B changes a row's result just if it turns B's label there, and turning
% B's label turns the target's. So each node gets a world in which its label is turned by force.
%
% rows(R,P,N): P positive and N negative rows are alike in which nodes are present(X,R).
% Node 0 is the target. Layers are grounded from the leaves on, which makes every atom a fact.

#defined edge/3. #defined addable/3. #defined verb/1. #defined voice/4.
#defined errors/1. #defined pivotal/3. #defined in/3.
#defined turned/3. #defined shaken/3.
#show.

#program hear(l).
% A node is judged in the actual world, and again wherever an edge brings it news.
shaken(actual,X,R) :- layer(l,X), present(X,R).
shaken(W,X,R) :- layer(l,X), edge(Y,_,X), turned(W,Y,R), present(X,R).

% An accepted node attacks, or supports, X.
voice(W,V,X,R) :- layer(l,X), shaken(W,X,R), edge(Y,V,X), in(actual,Y,R), not turned(W,Y,R).
voice(W,V,X,R) :- layer(l,X), edge(Y,V,X), turned(W,Y,R), present(X,R), not in(actual,Y,R).

#program label(l).
in(W,X,R) :- layer(l,X), shaken(W,X,R), not voice(W,attacks,X,R).
in(W,X,R) :- layer(l,X), voice(W,supports,X,R).

turned(X,X,R) :- layer(l,X), present(X,R).
turned(W,X,R) :- layer(l,X), in(W,X,R), not in(actual,X,R).
turned(W,X,R) :- layer(l,X), shaken(W,X,R), in(actual,X,R), not in(W,X,R).

#program score.
% The errors on R, and how many more there would be with the other result.
wrong(R,N,P-N) :- rows(R,P,N), in(actual,0,R).
wrong(R,P,N-P) :- rows(R,P,N), not in(actual,0,R).
errors(E) :- E = #sum { W,R : wrong(R,W,_) }.

% On R, a new edge to B from an accepted node would change the result.
pivotal(attacks,B,R)  :- turned(B,0,R), in(actual,B,R), not voice(actual,supports,B,R).
pivotal(supports,B,R) :- turned(B,0,R), not in(actual,B,R), verb(supports).

changes(A,V,B,R) :- pivotal(V,B,R), addable(A,V,B), in(actual,A,R).

% An addition that changes no row is dropped.
move(A,V,B) :- changes(A,V,B,_).

#show errors/1. #show pivotal/3.
#show move(A,V,B,E+D) : move(A,V,B), errors(E),
                        D = #sum { S,R : changes(A,V,B,R), wrong(R,_,S) }.
#show accepted(R) : in(actual,0,R).
