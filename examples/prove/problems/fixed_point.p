% In combinatory logic every function has a fixed point. The proof constructs it.

include('axioms/combinators.ax').

fof(fixed_point, conjecture, ![F]: ?[X]: ap(F, X) = X).
