package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// randomBook returns a book in which later events depend on earlier ones, about a quarter of which are wrong.
func randomBook(random *rand.Rand) string {
	var b strings.Builder
	either := func(right, wrong string) string { return []string{wrong, right, right, right}[random.IntN(4)] }
	for i := range 6 {
		events := []string{
			"(defun fN (x) (if (consp x) (cons (car x) (fN " + either("(cdr x)", "(cons x x)") + ")) nil))",
			"(defthm lenN (equal (len (fN x)) " + either("(len x)", "0") + `) :hints (("Goal" :in-theory (enable fN))))`,
			"(defthm twiceN (equal (len (fN (fN x))) (len x)))",
			fmt.Sprintf("(thm (equal (len (fN (f%d x))) %s))", random.IntN(i+1), either("(len x)", "0")),
			"(defun gN (x) (declare (xargs :guard " + either("(consp x)", "t") + ")) (car x))",
		}
		text := strings.Join(events, "\n")
		if random.IntN(2) == 0 {
			text = "(encapsulate () " + text + ")"
		}
		fmt.Fprintln(&b, strings.ReplaceAll(text, "N", fmt.Sprint(i)))
	}
	return b.String()
}

func TestSpeculationGivesTheOutputOfTheSerialRun(t *testing.T) {
	var all string
	for seed := range uint64(6) {
		text := randomBook(rand.New(rand.NewPCG(seed, 0)))
		want, wantCode := command(t, text, "-v", "-in-order", "-workers", "1")
		for _, workers := range []string{"1", "2", "8"} {
			got, code := command(t, text, "-v", "-workers", workers)
			assert.Equal(t, want, got, "seed %d", seed)
			assert.Equal(t, wantCode, code)
		}
		all += want
	}
	for _, expected := range []string{"twice3: proved", "twice3: failed", "len3: failed", "is not admitted", "guard"} {
		assert.Contains(t, all, expected)
	}
}

// The false theorem would make the function seem to terminate, and the constant would then be evaluated for ever.
func TestAFalseAssumptionCannotMakeABookHang(t *testing.T) {
	out, code := command(t, `
(defund same (x) x)
(defthm wrong (< (acl2-count (same x)) (acl2-count x)) :rule-classes :linear)
(defun spin (x) (declare (xargs :measure (acl2-count x))) (if (consp x) (spin (same x)) 0))
(defconst *never* (spin '(1)))
(thm (equal x x))`, "-timeout", "0", "-workers", "1")
	assert.Equal(t, exitFailed, code)
	assert.Regexp(t, `(?s)wrong: failed.*spin is not admitted.*thm: proved`, out)
}
