% What the missing readings could change. It is worked out vertex by vertex, as if each unknown
% atom could turn out true or false on its own. So it may see doubt where there is none, but it
% misses none.
%
%   sure(F), may(F)          F is true however they are filled in; for some way of doing so
%   sure_possible(F), ...    likewise for being true or unknown, as opposed to false
%   sure_in(X), may_in(X)    likewise for the label `in`
%   sure_out(X), may_out(X)  likewise for `out`, which an absent node counts as

#defined given/1. #defined doubtful/1. #defined doubtful_out/1.
#defined attacks/2. #defined attacks_if/3. #defined supports/2. #defined supports_if/3.

% An atom, or another vertex that is given, is sure unless it is said to be doubtful. Of a node,
% `doubtful` is about being in, and `doubtful_out` about being out. Of a condition, they are about
% being true and being false.
sure(V)     :- given(V), true(V), not doubtful(V).
may(V)      :- given(V), true(V).
may(V)      :- doubtful(V).
sure_in(V)  :- given(V), in(V), not doubtful(V).
may_in(V)   :- given(V), in(V).
may_in(V)   :- given(V), doubtful(V).
sure_out(V) :- given(V), out(V), not doubtful_out(V).
may_out(V)  :- given(V), out(V).
may_out(V)  :- doubtful_out(V).

sure_possible(V) :- given(V), possible(V), not doubtful_out(V).
may_possible(V)  :- given(V), possible(V).
may_possible(V)  :- doubtful_out(V).

% Conditions. One can be unknown with no doubt, as `previous(x) > 0` is at a case's first step.
sure(G) :- and(G), sure(F) : part(G,F).
may(G)  :- and(G), may(F) : part(G,F).
sure(G) :- or(G), part(G,F), sure(F).
may(G)  :- or(G), part(G,F), may(F).

sure_possible(G) :- and(G), sure_possible(F) : part(G,F).
may_possible(G)  :- and(G), may_possible(F) : part(G,F).
sure_possible(G) :- or(G), part(G,F), sure_possible(F).
may_possible(G)  :- or(G), part(G,F), may_possible(F).

sure(G) :- unproved(G,F), not may(F).
may(G)  :- unproved(G,F), not sure(F).

sure(G)          :- refuted(G,F), not may_possible(F).
may(G)           :- refuted(G,F), not sure_possible(F).
sure_possible(G) :- refuted(G,F), not may(F).
may_possible(G)  :- refuted(G,F), not sure(F).

% The other gates are never unknown.
two_valued(G)    :- unproved(G,_).
two_valued(G)    :- unsettled(G,_).
two_valued(G)    :- asks(G,_,_).
sure_possible(G) :- two_valued(G), sure(G).
may_possible(G)  :- two_valued(G), may(G).

% Doubt stops at `unknown(F)`, where the author has dealt with it.
sure(G) :- unsettled(G,_), true(G).
may(G)  :- unsettled(G,_), true(G).

% The debate: the rules of grounded.lp, once for what is sure and once for what may be.
sure_present(X) :- when(X,F), sure(F).
may_present(X)  :- when(X,F), may(F).
sure_present(X) :- override(X,on), not last_chance(X,_).
may_present(X)  :- override(X,on), not last_chance(X,_).

attacker(Y,X)    :- attacks(Y,X).
attacker(Y,X)    :- attacks_if(Y,X,_).
sure_attack(Y,X) :- attacks(Y,X).
sure_attack(Y,X) :- attacks_if(Y,X,G), sure(G).
may_attack(Y,X)  :- attacks(Y,X).
may_attack(Y,X)  :- attacks_if(Y,X,G), may(G).

sure_harmless(Y,X) :- attacker(Y,X), sure_out(Y).
sure_harmless(Y,X) :- attacker(Y,X), not may_attack(Y,X).
may_harmless(Y,X)  :- attacker(Y,X), may_out(Y).
may_harmless(Y,X)  :- attacker(Y,X), not sure_attack(Y,X).

supporter(Y,X)    :- supports(Y,X).
supporter(Y,X)    :- supports_if(Y,X,_).
sure_support(Y,X) :- supports(Y,X).
sure_support(Y,X) :- supports_if(Y,X,G), sure(G).
may_support(Y,X)  :- supports(Y,X).
may_support(Y,X)  :- supports_if(Y,X,G), may(G).

sure_helpless(Y,X) :- supporter(Y,X), sure_out(Y).
sure_helpless(Y,X) :- supporter(Y,X), not may_support(Y,X).
may_helpless(Y,X)  :- supporter(Y,X), may_out(Y).
may_helpless(Y,X)  :- supporter(Y,X), not sure_support(Y,X).

sure_in(X) :- sure_present(X), not override(X,_), sure_harmless(Y,X) : attacker(Y,X).
sure_in(X) :- sure_present(X), not override(X,_), sure_support(Y,X), sure_in(Y).
may_in(X)  :- may_present(X), not override(X,_), may_harmless(Y,X) : attacker(Y,X).
may_in(X)  :- may_present(X), not override(X,_), may_support(Y,X), may_in(Y).
sure_in(X) :- override(X,on), sure_present(X).
may_in(X)  :- override(X,on), may_present(X).

sure_beset(X)  :- sure_attack(Y,X), sure_in(Y).
may_beset(X)   :- may_attack(Y,X), may_in(Y).
sure_beaten(X) :- sure_beset(X), not override(X,on), sure_helpless(Y,X) : supporter(Y,X).
may_beaten(X)  :- may_beset(X), not override(X,on), may_helpless(Y,X) : supporter(Y,X).
sure_beaten(X) :- override(X,off).
may_beaten(X)  :- override(X,off).

sure_out(X) :- sure_beaten(X).
sure_out(X) :- node(X), not may_present(X).
may_out(X)  :- may_beaten(X).
may_out(X)  :- node(X), not sure_present(X).

% Statuses, and the tests of them.
sure_kept(N) :- forbid(N,C), not may(C).
sure_kept(N) :- oblige(N,C), sure(C).
may_kept(N)  :- forbid(N,C), not sure(C).
may_kept(N)  :- oblige(N,C), may(C).

sure_unmet(N) :- sure_in(N), norm(N,C), not permit(N,C), not may_kept(N).
may_unmet(N)  :- may_in(N), norm(N,C), not permit(N,C), not sure_kept(N).
sure_waits(N) :- last_chance(N,F), not may(F).
may_wait(N)   :- last_chance(N,F), not sure(F).
sure_late(N)  :- overdue(N,F), sure(F).
may_late(N)   :- overdue(N,F), may(F).

sure_is(N,violated) :- sure_late(N).
may_be(N,violated)  :- may_late(N).
sure_is(N,violated) :- sure_unmet(N), not may_wait(N).
may_be(N,violated)  :- may_unmet(N), not sure_waits(N).
sure_is(N,complied) :- sure_in(N), sure_kept(N), not may_late(N).
may_be(N,complied)  :- may_in(N), may_kept(N), not sure_late(N).
sure_is(N,defeated) :- sure_present(N), sure_beaten(N), not may_late(N).
may_be(N,defeated)  :- may_present(N), may_beaten(N), not sure_late(N).

sure(G) :- asks(G,S,N), sure_is(N,S).
may(G)  :- asks(G,S,N), may_be(N,S).
sure(G) :- asks(G,active,N), sure_present(N).
may(G)  :- asks(G,active,N), may_present(N).
sure(G) :- asks(G,active,N), sure_late(N).
may(G)  :- asks(G,active,N), may_late(N).
sure(G) :- asks(G,active,N), opens_after(N,F), sure(F).
may(G)  :- asks(G,active,N), opens_after(N,F), may(F).
sure(G) :- asks(G,accepted,X), sure_in(X).
may(G)  :- asks(G,accepted,X), may_in(X).

% A ban or duty is marked if the missing readings could change whether it is violated. Doubt about
% a deadline stays with each duty, so such a norm is marked by its history instead.
unknown(N) :- may_be(N,violated), not sure_is(N,violated), not last_chance(N,_).

% It is marked too if they could show a breach that a tie leaves undecided, where there is none now.
tied_breach(N) :- label(N,undecided), not kept(N).
unknown(N)     :- may_present(N), not sure_in(N), not sure_out(N), not last_chance(N,_),
                  norm(N,C), not permit(N,C), not sure_kept(N), not tied_breach(N).
