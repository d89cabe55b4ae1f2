% S and K can build a combinator that swaps its two arguments. The proof constructs it.
% One worker takes a few seconds.

include('axioms/combinators.ax').

fof(swap, conjecture, ?[Swap]: ![X, Y]: ap(ap(Swap, X), Y) = ap(Y, X)).
