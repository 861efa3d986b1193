% The errors after a new node joins a graph, by one edge.
%
% Nothing attacks a newcomer A, so it is accepted wherever it is present. Rows are merged into
% kinds K, alike in their result and in the edges that would change it: pivotal(V,B,K).
% tally(A,K,T): among the rows of kind K that have A, there are T more positive than negative.

#defined tally/3. #defined pivotal/3. #defined accepted/1.

changes(A,V,B,K,T)  :- pivotal(V,B,K), tally(A,K,T), accepted(K).
changes(A,V,B,K,-T) :- pivotal(V,B,K), tally(A,K,T), not accepted(K).
move(A,V,B) :- changes(A,V,B,_,_).

#show.
#show move(A,V,B,E+D) : move(A,V,B), errors(E), D = #sum { S,K : changes(A,V,B,K,S) }.
