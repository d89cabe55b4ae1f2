% In a group, a common factor on the left cancels.
% One worker takes a few seconds.

fof(associativity, axiom, ![X, Y, Z]: times(times(X, Y), Z) = times(X, times(Y, Z))).
fof(left_unit, axiom, ![X]: times(one, X) = X).
fof(left_inverse, axiom, ![X]: times(inverse(X), X) = one).

fof(cancellation, conjecture, ![X, Y, Z]: (times(X, Y) = times(X, Z) => Y = Z)).
