package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/waterfall/book"
	"github.com/tarai/tarai/sched"
)

func Example() {
	run(context.Background(), []string{"-timeout", "0", "books/mistakes.lisp"}, os.Stdout, os.Stdout)
	// Output:
	// rev-rev: failed
	//   stuck on:
	//     (equal (rev (rev x)) x)
	//   gave up because a subgoal is false
	//   counterexample: x = 0
	// revappend-is-rev: failed
	//   stuck on:
	//     (implies (and (consp x) (equal (revappend (cdr x) nil) (rev (cdr x))))
	//              (equal (revappend (cdr x) (list (car x))) (append (rev (cdr x)) (list (car x)))))
	//   gave up because induction goes on without end
	// line 14: down is not admitted: no proof that it ends, by the measure (acl2-count n)
	//   stuck on:
	//     (implies (not (equal n 0)) (< (acl2-count (+ -1 n)) (acl2-count n)))
	//   gave up because a subgoal is false
	//   counterexample: n = nil
	// line 16: unsupported: defaxiom
}

// command runs the prover on a book with the given text, and returns its output and exit code.
func command(t *testing.T, text string, flags ...string) (out string, code int) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "book.lisp")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	var b strings.Builder
	code = run(t.Context(), append(flags, path), &b, &b)
	return b.String(), code
}

// reductions are the replacements that make each large book small enough for a test.
var reductions = map[string]map[string]string{
	"countdown": {"*steps* 50000": "*steps* 200"},
	"machine":   {"(list a b c d e f)": "(list a b c d)", "increase -9": "increase -7"},
}

// shipped returns the text of a book in the folder books, with its reductions.
func shipped(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("books/" + name + ".lisp")
	require.NoError(t, err)
	small := string(text)
	for large, reduced := range reductions[name] {
		require.Contains(t, small, large)
		small = strings.ReplaceAll(small, large, reduced)
	}
	return small
}

func TestTheOutputIsTheSameAtAnyNumberOfWorkers(t *testing.T) {
	workerCounts := []string{"2", "64"}
	if testing.Short() {
		workerCounts = []string{"8"}
	}
	for name, want := range map[string]int{"lists": exitProved, "countdown": exitProved, "machine": exitProved, "mistakes": exitFailed} {
		texts := map[string]int{shipped(t, name): want}
		if name == "machine" { // a program that goes wrong in some of its cases
			texts[strings.Replace(shipped(t, name), "(increase -4)", "(increase -5)", 1)] = exitFailed
		}
		for text, want := range texts {
			serial, code := command(t, text, "-v", "-timeout", "0", "-workers", "1")
			require.Equal(t, want, code, serial)
			for _, workers := range workerCounts {
				out, code := command(t, text, "-v", "-timeout", "0", "-workers", workers)
				assert.Equal(t, []any{serial, want}, []any{out, code})
			}
		}
	}
}

const endless = "(defun spin (n a) (if (zp n) a (spin (1- n) (not a))))"

func TestAFailedSubgoalAbortsItsSiblings(t *testing.T) {
	const text = endless + "(thm (and (spin 100000 nil) (spin 1000000000000 t)))"
	var stats sched.Stats
	for tries := 0; stats.AbortedWhileRunning == 0; tries++ {
		require.Less(t, tries, 100, "the first subgoal always failed before a thief came")
		_, err := sched.Run(t.Context(), func(ctx context.Context) (int, error) {
			return 0, book.RunText(ctx, "book.lisp", text, book.Options{}, func(r book.Report) { assert.True(t, r.Failed) })
		}, sched.Workers(4), sched.WithStats(&stats))
		require.NoError(t, err)
	}
}

func TestATimeOutFailsOneTheorem(t *testing.T) {
	out, code := command(t, endless+"\n(defthm Slow (spin 1000000000000 t)) (defthm quick t)", "-timeout", "300ms")
	assert.Equal(t, []any{"slow: failed\n  line 2: out of time after 300ms\nquick: proved\n", exitFailed}, []any{out, code})
}

// Each of these takes minutes if some part of the work ignores the time-out.
func TestLargeValuesDoNotOutlastTheTimeOut(t *testing.T) {
	const square = "(defun square (n x) (if (zp n) x (square (1- n) (* x x))))"
	products := "(list " + strings.Repeat("(* b b)", 10_000) + ")"
	for _, event := range []string{
		"(defconst *a* (let ((b (square 19 3))) " + products + "))",
		"(defconst *b* (square 19 3)) (thm (let ((b *b*)) (equal x " + products + ")))",
	} {
		out, code := command(t, square+event, "-timeout", "300ms")
		assert.Equal(t, exitFailed, code)
		assert.Contains(t, out, "out of time after 300ms")
	}
}

func TestALargeValueInManyLetsIsAccepted(t *testing.T) {
	values, uses := strings.Repeat("x ", 20_000), strings.Repeat("(let ((z (atom y))) 1)", 30_000)
	out, code := command(t, "(defun f (x) (let ((y (list "+values+"))) (list "+uses+")))", "-timeout", "1m")
	assert.Equal(t, []any{"", exitProved}, []any{out, code})
}

func TestSavedFormsGiveTheSameOutput(t *testing.T) {
	const text = "; A comment.\n(defthm fine t)\n\n(defthm wrong ; another\n  (equal x 1))\n(defaxiom m t)\n"
	want, _ := command(t, text, "-timeout", "0")
	require.Regexp(t, `(?s)^fine: proved\nwrong: failed\n.*line 6: unsupported`, want)
	for _, saved := range []string{"\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), strings.TrimSpace(text), strings.Replace(text, "(defthm", "\ufeff(defthm", 1)} {
		got, _ := command(t, saved, "-timeout", "0")
		assert.Equal(t, want, got)
	}
}

func TestTheGuideQuotesTheDriver(t *testing.T) {
	source, err := os.ReadFile("prover/waterfall.go")
	require.NoError(t, err)
	guide, err := os.ReadFile("../../docs/guide.md")
	require.NoError(t, err)
	assert.Contains(t, string(guide), string(source[strings.Index(string(source), "func ("):]))
}

func TestBadInput(t *testing.T) {
	out, code := command(t, "(defthm fine t)\n(defthm broken")
	assert.Equal(t, exitBadInput, code)
	assert.Regexp(t, `^fine: proved\n.*book.lisp: line 2: this \( is never closed\n$`, out)
	for _, args := range [][]string{{}, {"-workers", "0", "books/lists.lisp"}, {"missing.lisp"}, {"books"}, {"-x"}} {
		var b strings.Builder
		assert.Equal(t, exitBadInput, run(t.Context(), args, &b, &b))
		assert.NotEmpty(t, b.String())
	}
}
