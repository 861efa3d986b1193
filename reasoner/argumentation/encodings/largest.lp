% Under --heuristic=Domain, the first answer is maximal by inclusion, and --enum-mode=domRec
% lists all such. Over admissible.lp, these are the preferred extensions.
%
% That is fragile. It needs this one unconditional heuristic and no other choice in the program,
% and a constraint that keeps an argument out would give sets that are not maximal.

#heuristic in(X) : arg(X). [1,true]
