% From conditions to presence, and from labels to the status of each norm.

#defined when/2. #defined forbid/2. #defined oblige/2. #defined permit/2.
#defined asks/3. #defined override/2.

% Norms and arguments are the nodes. Each declaration of one gives it a `when`.
node(X)    :- when(X,_).
present(X) :- when(X,F), true(F).
present(X) :- override(X,on).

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

status(N,inactive)  :- norm(N,_), label(N,absent).
status(N,defeated)  :- norm(N,_), label(N,out).
status(N,undecided) :- norm(N,_), label(N,undecided).
status(N,complied)  :- label(N,in), kept(N).
status(N,violated)  :- label(N,in), norm(N,C), not permit(N,C), not kept(N).
status(N,granted)   :- label(N,in), permit(N,_).

% Status tests. The checks refuse a cycle through one, so the program stays stratified.
true(G) :- asks(G,S,N), status(N,S).
true(G) :- asks(G,active,N), present(N).
true(G) :- asks(G,accepted,X), in(X).
