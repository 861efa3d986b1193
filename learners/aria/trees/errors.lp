% The errors of some trees of attacks. A number's 30 low bits stand for 30 rows: a word W.
%
% present(N,W,M)     the condition of node N holds of the rows M
% argument(A,N,S)    A is raised where N is present, and attacked by the set S
% union(S,A,B)       the set S is made of two others. An argument is a set of one, and 0 is empty
% tree(T)            the argument T is the target of a tree to score
% wanted(W,M)        the rows on which the target should be accepted
% weight(W,K,M)      each of the rows M weighs K, besides any other weight that it has

#defined union/3. #defined weight/3.

% Where some member of a set is accepted.
accepted(0,W,0) :- wanted(W,_).
accepted(A,W,P & ~M) :- argument(A,N,S), accepted(S,W,M), present(N,W,P).
accepted(S,W,L ? M) :- union(S,A,B), accepted(A,W,L), accepted(B,W,M).

% The wrong rows are counted in pairs of bits, then in fours, and then in bytes.
wrong(T,W,K,N) :- tree(T), accepted(T,W,A), wanted(W,B), weight(W,K,M), X = (A ^ B) & M, X != 0,
                  Y = X - ((X / 2) & 0x55555555), Z = (Y & 0x33333333) + ((Y / 4) & 0x33333333),
                  N = ((Z + Z / 16) & 0x0F0F0F0F) \ 255.

#show.
#show (T,E) : tree(T), E = #sum { K * N,W,K : wrong(T,W,K,N) }.
