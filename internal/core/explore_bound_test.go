//go:build tarai_explore

package core

import (
	"testing"
)

// boundUnder returns a bound whose limit is 100, as Search makes it.
func boundUnder(top *Task) *Bound[int, string] {
	b := &Bound[int, string]{top: top}
	b.committed.cost = 100
	b.publish()
	return b
}

func TestExploreBound(t *testing.T) {
	// Each case has a job and one under it. It returns the parties, after which "first" must be committed.
	for name, setUp := range map[string]func(b *Bound[int, string], outer, inner *Job) []func(){
		"a job offers as it is needed": func(b *Bound[int, string], outer, _ *Job) []func() {
			return []func(){func() { b.Offer(&outer.Task, 5, "first") }, outer.need}
		},
		"its later offer is as good": func(b *Bound[int, string], outer, _ *Job) []func() {
			b.Offer(&outer.Task, 5, "first")
			return []func(){func() { b.Offer(&outer.Task, 5, "second") }, outer.need}
		},
		"its later offer is better": func(b *Bound[int, string], outer, _ *Job) []func() {
			b.Offer(&outer.Task, 6, "worse")
			return []func(){func() { b.Offer(&outer.Task, 5, "first") }, outer.need}
		},
		"two jobs with equal views are needed at once": func(b *Bound[int, string], outer, inner *Job) []func() {
			b.Offer(&inner.Task, 5, "second")
			b.Offer(&outer.Task, 5, "first")
			return []func(){inner.need, outer.need}
		},
	} {
		exhaust(t, name, []string{"first 5"}, func(end func(...any)) {
			root := openRoot(2)
			b, outer := boundUnder(root), openJob(root, joined)
			together(func() {
				if cost := b.Common(); cost != nil {
					end(b.committed.value, " ", *cost)
				} else {
					end("a view is still open")
				}
			}, setUp(b, outer, openJob(&outer.Task, joined))...)
		})
	}
	exhaust(t, "an offer is beaten as it is made", []string{"true"}, func(end func(...any)) {
		root := openRoot(2)
		b, seen := boundUnder(root), 0
		together(func() { end(seen <= 6) }, func() { b.Offer(root, 5, "") }, func() { b.Offer(root, 6, ""); seen = *b.Common() })
	})
	exhaust(t, "a job closes as it offers", []string{"true 100"}, func(end func(...any)) {
		root := openRoot(2)
		b, job := boundUnder(root), openJob(root, joined)
		together(func() { end(b.Common() != nil, b.Cost(root)) }, func() { b.Offer(&job.Task, 5, "") }, func() { job.close(0) })
	})
}
