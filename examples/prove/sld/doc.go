// Package sld is an OR-parallel Prolog for Horn problems, on package pool. It finds every answer to a TPTP question,
// or one proof of a conjecture.
//
// [New] makes a [Program] of a problem, and [Program.Solve] searches it on as many workers as the enclosing sched.Run
// allows. To report a [Result] in the SZS manner, print each of its answers as
//
//	fmt.Printf("%% SZS answers Tuple [%s|_] for %s\n", answer, name)
//
// even if there is also an error, and choose the status by its [Verdict].
//
// # The search
//
// Goals are solved from left to right, with the occurs check. The alternatives for a goal are tried breadth first, so
// no infinite branch hides an answer. Every predicate that has a rule is tabled: of the calls that differ only in the
// names of their variables, one is solved, and all receive its answers. So left recursion and cycles end, as does every
// problem without function symbols. What is derived is the least set closed under resolution, which is the same in
// whatever order the workers reach it.
//
// # Equality
//
// "=" is logical equality. If no clause concludes an equation, that comes to unification. Otherwise the axioms of
// equality are added, and equal terms are separate answers. A condition X != Y is a second conclusion, not a test, so a
// rule that has one is not Horn.
package sld
