% From conditions to presence, and from labels to the status of each norm.

#defined when/2. #defined forbid/2. #defined oblige/2. #defined permit/2.
#defined asks/3. #defined override/2. #defined overdue/2. #defined last_chance/2.
#defined opens_after/2.

% Norms and arguments are the nodes. Each declaration of one gives it a `when`.
node(X)    :- when(X,_).
present(X) :- when(X,F), true(F).
present(X) :- override(X,on), not last_chance(X,_).  % no override opens a duty

label(X,absent)    :- node(X), not present(X).
label(X,in)        :- present(X), in(X).
label(X,out)       :- present(X), out(X).
label(X,undecided) :- present(X), not in(X), not out(X).

% A ban is kept unless its conduct is true; a duty, only if it is.
norm(N,C) :- forbid(N,C).
norm(N,C) :- oblige(N,C).
norm(N,C) :- permit(N,C).
kept(N)   :- forbid(N,C), not true(C).
kept(N)   :- oblige(N,C), true(C).

unmet(N) :- label(N,in), norm(N,C), not permit(N,C), not kept(N).

% A norm with a deadline is present while one of its duties is open. It can wait unless this step
% is a duty's last chance, and it is late if a duty's time ran out before this step. A duty that
% `after` opens is not heard at its own step, which it only leaves pending.
waits(N) :- last_chance(N,F), not true(F).
late(N)  :- overdue(N,F), true(F).
anew(N)  :- opens_after(N,F), true(F).

status(N,violated)  :- late(N).
status(N,violated)  :- unmet(N), not waits(N).
status(N,pending)   :- unmet(N), waits(N), not late(N).
status(N,pending)   :- anew(N), label(N,absent), not late(N).
status(N,inactive)  :- norm(N,_), label(N,absent), not late(N), not anew(N).
status(N,defeated)  :- norm(N,_), label(N,out), not late(N).
status(N,undecided) :- norm(N,_), label(N,undecided), not late(N).
status(N,complied)  :- label(N,in), kept(N), not late(N).
status(N,granted)   :- label(N,in), permit(N,_).

% Status tests. The checks refuse a cycle through one, so the program stays stratified.
true(G) :- asks(G,S,N), status(N,S).
true(G) :- asks(G,active,N), present(N).
true(G) :- asks(G,active,N), late(N).
true(G) :- asks(G,active,N), anew(N).
true(G) :- asks(G,accepted,X), in(X).
