% How the judge gives one block its inputs, and reads its outputs. Values are small numbers:
%
%   0 false, or out     1 true, or in     2 unknown, or undecided     3 absent, or unknown
%
% An atom is 2 if it lacks a reading. Any other condition that is unknown is 3.

#defined given/1. #defined switch/2. #defined slot/2. #defined ruling_slot/2.

% In. Whatever comes from outside the block is a free choice, which each solve pins by
% assumption. So the block is grounded once. A switch holds a norm's override.
1 { input(V,0..3) } 1 :- given(V).

true(V)     :- input(V,1).
possible(V) :- input(V,(2;3)).
in(V)       :- input(V,1).
out(V)      :- input(V,(0;3)).

override(N,on)  :- switch(N,V), input(V,1).
override(N,off) :- switch(N,V), input(V,2).

% Out. Each vertex has a slot for its value, and each norm a second one for its ruling.
report(I,1) :- slot(I,G), true(G).
report(I,3) :- slot(I,G), possible(G), not true(G).
report(I,1) :- slot(I,X), label(X,in).
report(I,2) :- slot(I,X), label(X,undecided).
report(I,3) :- slot(I,X), label(X,absent).

code(defeated,1; undecided,2; complied,3; violated,4; granted,5; pending,6).
report(I,C)  :- ruling_slot(I,N), status(N,S), code(S,C).
report(I,8)  :- ruling_slot(I,N), kept(N).

% Nothing is optimised: there is one answer set. Its cost vector carries the slots, four bytes
% to a level, because Python reads that in one call where atoms take a call each.
#minimize { C * 256**(I\4) @ -(I/4), I, C : report(I,C);
            0 @ -(I/4) : slot(I,_);
            0 @ -(I/4) : ruling_slot(I,_) }.
#show.
