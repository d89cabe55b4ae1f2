% Eight pancakes of different sizes can be sorted with a spatula, which flips any number from the top of the stack.
% stack(...) says that an order, top first, can be reached. The proof is a list of flips.
% One worker takes a few seconds.

fof(flip_2, axiom, ![A,B,C,D,E,F,G,H]: (stack(A,B,C,D,E,F,G,H) => stack(B,A,C,D,E,F,G,H))).
fof(flip_3, axiom, ![A,B,C,D,E,F,G,H]: (stack(A,B,C,D,E,F,G,H) => stack(C,B,A,D,E,F,G,H))).
fof(flip_4, axiom, ![A,B,C,D,E,F,G,H]: (stack(A,B,C,D,E,F,G,H) => stack(D,C,B,A,E,F,G,H))).
fof(flip_5, axiom, ![A,B,C,D,E,F,G,H]: (stack(A,B,C,D,E,F,G,H) => stack(E,D,C,B,A,F,G,H))).
fof(flip_6, axiom, ![A,B,C,D,E,F,G,H]: (stack(A,B,C,D,E,F,G,H) => stack(F,E,D,C,B,A,G,H))).
fof(flip_7, axiom, ![A,B,C,D,E,F,G,H]: (stack(A,B,C,D,E,F,G,H) => stack(G,F,E,D,C,B,A,H))).
fof(flip_8, axiom, ![A,B,C,D,E,F,G,H]: (stack(A,B,C,D,E,F,G,H) => stack(H,G,F,E,D,C,B,A))).

fof(served, axiom, stack(2,4,6,8,1,3,5,7)).
fof(sorted, conjecture, stack(1,2,3,4,5,6,7,8)).
