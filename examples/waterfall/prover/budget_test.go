package prover_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/waterfall/book"
	"github.com/tarai/tarai/examples/waterfall/prover"
	"github.com/tarai/tarai/sched"
)

// These theorems have plans with many subgoals, and nested inductions. The last two cannot be proved without lemmas.
const laborious = `
(defun rev (x) (if (consp x) (append (rev (cdr x)) (list (car x))) nil))
(defun insert (a x) (cond ((atom x) (list a)) ((< a (car x)) (cons a x)) (t (cons (car x) (insert a (cdr x))))))
(defun isort (x) (if (consp x) (insert (car x) (isort (cdr x))) nil))
(defun sorted (x) (or (atom (cdr x)) (and (<= (car x) (cadr x)) (sorted (cdr x)))))
(thm (sorted (isort x)))
(thm (implies (true-listp x) (equal (rev (rev x)) x)))
(thm (iff (member a (isort (rev x))) (member a x)))
(thm (equal (revappend x nil) (rev x)))
(thm (implies (rational-listp x) (equal (isort (rev x)) (isort x))))`

// accounts returns the outcome of each proof in a book, with the work that was charged to it.
func accounts(t *testing.T, text string, workers int) string {
	t.Helper()
	var b strings.Builder
	_, err := sched.Run(t.Context(), func(ctx context.Context) (struct{}, error) {
		return struct{}{}, book.RunText(ctx, "book.lisp", text, book.Options{InOrder: true}, func(r book.Report) {
			fmt.Fprintf(&b, "line %d: failed %v, %d steps; %s\n", r.Line, r.Failed, r.Outcome.Proof.Work(), r.Outcome.Reason)
			if stuck := r.Outcome.Stuck; stuck != nil {
				fmt.Fprintln(&b, stuck.Clause.Term())
			}
		})
	}, sched.Workers(workers))
	require.NoError(t, err)
	return b.String()
}

func TestALimitIsReachedAtTheSamePointOnAnyNumberOfWorkers(t *testing.T) {
	var all string
	for steps := 10_000; steps < 300_000; steps += steps * 5 / sized(20) {
		prover.WithEffort(t, steps)
		serial := accounts(t, laborious, 1)
		for _, workers := range []int{2, 8} {
			require.Equal(t, serial, accounts(t, laborious, workers), "%d steps, %d workers", steps, workers)
		}
		all += serial
	}
	for _, expected := range []string{"line 6: failed true", "line 6: failed false", "takes too many steps"} {
		assert.Contains(t, all, expected)
	}
}

// The simplifier drops the hypothesis that x is an atom, since the negated conclusion implies it.
func TestDestructorEliminationDoesNotRepeat(t *testing.T) {
	assert.Contains(t, accounts(t, "(thm (<= (fix x) (+ 1 (len (cdr x)))))", 1), "a subgoal is false")
}

// lastWork returns the steps of the last proof in a book, all of whose theorems must be proved.
func lastWork(t *testing.T, text string) (work int64) {
	t.Helper()
	require.NoError(t, book.RunText(t.Context(), "book.lisp", text, book.Options{InOrder: true}, func(r book.Report) {
		require.False(t, r.Failed)
		work = r.Outcome.Proof.Work()
	}))
	return work
}

func TestACallThatOnlyCountsFarStaysClosed(t *testing.T) {
	assert.Less(t, lastWork(t, `
(defun agree (n x y) (or (zp n) (and (equal (if (nth n x) (nth n x) 0) (nth n y)) (agree (- n 1) x y))))
(defun alike (x y) (and (consp y) (agree 50 x y)))
(defthm same-tails (implies (agree n x y) (agree n (cons a (cdr x)) y)) :rule-classes nil)
(thm (implies (alike x y) (alike (cons a (cdr x)) y)) :hints (("Goal" :use (:instance same-tails (n 50)))))`),
		int64(10_000))
}

func TestAnInterpreterWithAConstantClockIsRunAtOnce(t *testing.T) {
	const text = `
(defun run (x y n) (if (zp n) (list x y) (run y x (- n 1))))
(thm (equal (run a b 40) (list a b)))`
	require.NoError(t, book.RunText(t.Context(), "book.lisp", text, book.Options{KeepProofs: true}, func(r book.Report) {
		assert.Equal(t, "simplify", r.Outcome.Proof.Step)
		assert.Empty(t, r.Outcome.Proof.Subgoals)
	}))
}
