% How doubt enters and leaves a block. A value gains 4 if it is `doubtful`, and 8 if it is
% `doubtful_out`. An atom that lacks a reading is both as it stands.

#defined atom/1.

{ input(V,4); input(V,8) } :- given(V).

doubtful(V)     :- input(V,4).
doubtful(V)     :- input(V,2), atom(V).
doubtful_out(V) :- input(V,8).
doubtful_out(V) :- input(V,2), atom(V).

report(I,4)  :- slot(I,G), may(G), not sure(G).
report(I,8)  :- slot(I,G), may_possible(G), not sure_possible(G).
report(I,4)  :- slot(I,X), may_in(X), not sure_in(X).
report(I,8)  :- slot(I,X), may_out(X), not sure_out(X).
report(I,16) :- ruling_slot(I,N), unknown(N).
