// Package sld is an OR-parallel Prolog for Horn problems, on package pool. It finds every answer to a TPTP
// question, or one proof of a conjecture.
//
// [New] converts a problem to a [Program], and [Program.Solve] searches it on as many workers as the enclosing
// sched.Run allows. To report a [Result] in the SZS format, print each of its answers as
//
//	fmt.Printf("%% SZS answers Tuple [%s|_] for %s\n", answer, name)
//
// even if there is also an error, and choose the status by the result's [Verdict].
//
// # The search
//
// Goals are solved from left to right, with the occurs check. The alternatives for a goal are tried breadth
// first, so an infinite branch cannot keep the search from reaching an answer.
//
// Every predicate that has a rule is tabled. Among the calls that differ only in the names of their variables,
// one is solved, and all receive its answers. So the search terminates on left recursion and cycles, and on
// every problem without function symbols. The search derives the least set that is closed under resolution, and
// that set does not depend on the order in which the workers run.
//
// # Equality
//
// "=" is logical equality. If no clause has an equation as its conclusion, equality is the same as unification.
// Otherwise the axioms of equality are added, and equal terms are separate answers. A condition X != Y is a
// second positive literal, not a test, so a rule that has one is not Horn.
package sld
