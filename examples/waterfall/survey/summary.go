package main

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A result is how the prover did on one book.
type result struct {
	book
	proved int
	whole  bool
	cause  string // of the first failure
	took   time.Duration
}

var (
	verdict = regexp.MustCompile(`(?m)^\S.*: (proved|failed)$`)
	failure = regexp.MustCompile(`(?m)^\s*(?:line \d+: |(gave up because )|waterfall: \S+: (?:line \d+: )?|` +
		`(panic: |fatal error: ))(.*)$`)
)

// newResult reads what the prover printed. If it did not get through the book, the theorems that it never reached count
// as failures.
func newResult(b book, printed string, whole bool) result {
	r, verdicts := result{book: b, whole: whole}, verdict.FindAllStringSubmatch(printed, -1)
	for _, v := range verdicts {
		if v[1] == "proved" {
			r.proved++
		}
	}
	if r.theorems = max(b.theorems, len(verdicts)); whole {
		r.theorems = len(verdicts)
		return r
	}
	r.cause = firstFailure(printed)
	return r
}

// firstFailure returns the cause of the first failure that the prover printed, or "".
func firstFailure(printed string) string {
	for _, f := range failure.FindAllStringSubmatch(printed, -1) {
		if !strings.HasPrefix(f[3], "note:") {
			return f[1] + f[2] + f[3]
		}
	}
	return ""
}

// summarise returns the totals, and the commonest causes of a book's first failure.
func summarise(results []result) string {
	var theorems, proved, whole, withTheorems, wholeWithTheorems int
	var took time.Duration
	byCause := map[string][]result{}
	for _, r := range results {
		theorems, proved, took = theorems+r.theorems, proved+r.proved, took+r.took
		withTheorems += min(r.theorems, 1)
		if r.whole {
			whole, wholeWithTheorems = whole+1, wholeWithTheorems+min(r.theorems, 1)
		} else {
			byCause[r.cause] = append(byCause[r.cause], r)
		}
	}
	var b strings.Builder
	share := func(what string, n, of int) {
		fmt.Fprintf(&b, "%s: %d of %d (%.1f%%)\n", what, n, of, 100*float64(n)/float64(max(of, 1)))
	}
	share("theorems proved", proved, theorems)
	share("books whole", whole, len(results))
	share("books with theorems whole", wholeWithTheorems, withTheorems)
	fmt.Fprintf(&b, "processor time: %.0f s\n\n", took.Seconds())
	b.WriteString("books, their unproved theorems, the first failure, and an example:\n")
	for _, cause := range slices.SortedFunc(maps.Keys(byCause), func(x, y string) int {
		return cmp.Or(len(byCause[y])-len(byCause[x]), cmp.Compare(x, y))
	}) {
		lost := 0
		for _, r := range byCause[cause] {
			lost += r.theorems - r.proved
		}
		fmt.Fprintf(&b, "%4d %5d  %.100s  [%s]\n", len(byCause[cause]), lost, cause, byCause[cause][0].path)
	}
	return b.String()
}
