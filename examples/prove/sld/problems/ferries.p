% Which islands with an inn can be reached from Arran? Plain Prolog would loop three times over: ferries run both ways,
% the routes have a cycle, and the rule for a journey is left-recursive.

fof(ferries, axiom, ferry(arran,bute) & ferry(bute,coll) & ferry(coll,arran) & ferry(eigg,coll) & ferry(foula,unst)).
fof(inns, axiom, inn(bute) & inn(eigg) & inn(unst)).

fof(both_ways, axiom, ![X,Y]: (ferry(Y,X) => ferry(X,Y))).
fof(change, axiom, ![X,Y,Z]: ((journey(X,Y) & ferry(Y,Z)) => journey(X,Z))).
fof(direct, axiom, ![X,Y]: (ferry(X,Y) => journey(X,Y))).

fof(where, question, ?[Island]: (journey(arran,Island) & inn(Island))).
