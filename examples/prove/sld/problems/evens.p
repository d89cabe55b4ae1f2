% The even numbers. The answers have no end, so the limit on depth decides how many are found.

fof(zero, axiom, even(zero)).
fof(two_more, axiom, ![X]: (even(X) => even(s(s(X))))).

fof(evens, question, ?[N]: even(N)).
