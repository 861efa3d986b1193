% One answer set for each edge that is tried on a graph, which may have cycles.
%
% Labels are grounded: `in` and `out` rest on each other positively. The cost is the number of
% errors. rows(R,P,N) and present(X,R) are as in knock_out.lp, and node 0 is the target.

#defined edge/3. #defined addable/3.

{ tried(A,V,B) : addable(A,V,B) } 1.
drawn(A,V,B) :- edge(A,V,B).
drawn(A,V,B) :- tried(A,V,B).

% An edge that may be there on R is silent if it is not drawn, or its source is out.
near(A,V,B,R) :- edge(A,V,B), present(A,R), present(B,R).
near(A,V,B,R) :- addable(A,V,B), present(A,R), present(B,R).
silent(A,V,B,R) :- near(A,V,B,R), not drawn(A,V,B).
silent(A,V,B,R) :- near(A,V,B,R), out(A,R).
voice(V,B,R) :- near(A,V,B,R), drawn(A,V,B), in(A,R).

in(X,R)  :- present(X,R), silent(A,attacks,X,R) : near(A,attacks,X,R).
in(X,R)  :- voice(supports,X,R).
out(X,R) :- voice(attacks,X,R), silent(A,supports,X,R) : near(A,supports,X,R).

#minimize { N,R : rows(R,_,N), in(0,R); P,R : rows(R,P,_), not in(0,R); 0 }.

#show tried/3.
#show accepted(R) : in(0,R).
