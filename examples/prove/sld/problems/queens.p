% Every way to place nine queens on a board of nine by nine, so that none attacks another.
% An answer lists the column of the queen in each row.

cnf(next_1, axiom, next(1,2)).  cnf(next_2, axiom, next(2,3)).  cnf(next_3, axiom, next(3,4)).
cnf(next_4, axiom, next(4,5)).  cnf(next_5, axiom, next(5,6)).  cnf(next_6, axiom, next(6,7)).
cnf(next_7, axiom, next(7,8)).  cnf(next_8, axiom, next(8,9)).

fof(distance_one,  axiom, ![X,Y]: (next(X,Y) => distance(X,Y,1))).
fof(distance_more, axiom, ![X,Y,Z,D,E]: ((below(X,Y) & next(Y,Z) & distance(X,Y,D) & next(D,E)) => distance(X,Z,E))).
fof(distance_back, axiom, ![X,Y,D]: (distance(Y,X,D) => distance(X,Y,D))).

fof(below_next, axiom, ![X,Y]: (next(X,Y) => below(X,Y))).
fof(below_more, axiom, ![X,Y,Z]: ((below(X,Y) & next(Y,Z)) => below(X,Z))).

% Queens in columns P and Q, Rows apart, share no diagonal.
fof(apart, axiom, ![P,Q,Rows,D]: ((distance(P,Q,D) & (below(D,Rows) | below(Rows,D))) => apart(P,Q,Rows))).

fof(safe_alone, axiom, ![Q,Rows]: safe(Q,nil,Rows)).
fof(safe_among, axiom, ![P,Ps,Q,Rows,More]:
    ((apart(P,Q,Rows) & next(Rows,More) & safe(Q,Ps,More)) => safe(Q,cons(P,Ps),Rows))).

fof(pick_first, axiom, ![X,Xs]: pick(X,cons(X,Xs),Xs)).
fof(pick_later, axiom, ![X,Y,Ys,Rest]: (pick(X,Ys,Rest) => pick(X,cons(Y,Ys),cons(Y,Rest)))).

fof(place_none, axiom, ![Board]: place(nil,Board,Board)).
fof(place_one,  axiom, ![Free,Placed,Board,Q,Rest]:
    ((pick(Q,Free,Rest) & safe(Q,Placed,1) & place(Rest,cons(Q,Placed),Board)) => place(Free,Placed,Board))).

fof(queens, question, ?[Board]:
    place(cons(1,cons(2,cons(3,cons(4,cons(5,cons(6,cons(7,cons(8,cons(9,nil))))))))), nil, Board)).
