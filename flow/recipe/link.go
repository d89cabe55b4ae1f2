package recipe

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarai/tarai/flow/internal/executor"
)

// link connects each stage to the producers of its tokens, reports missing tokens and cycles, and computes
// each stage's sum. It returns the stages in dependency order.
func (p *parser) link(stages []*stage) (ordered []*stage) {
	producers := map[token][]*stage{}
	for _, s := range stages {
		s.out = slices.Compact(slices.SortedFunc(slices.Values(s.out), func(a, b token) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) }))
		for _, t := range s.out {
			producers[t] = append(producers[t], s)
		}
	}
	links := 0
	for _, s := range stages {
		s.producers = map[token][]*stage{}
		for _, t := range s.in {
			if s.producers[t] = producers[t]; len(producers[t]) == 0 {
				p.errorf(s.inLine[t], "the stage %q takes the token %q, which %s", s.name, t.name, whyNoProducer(t, producers))
			}
			if links += len(producers[t]); links > maxLinks {
				p.errorf(s.line, "there are more than %d links from one stage to another", maxLinks)
				return nil
			}
			for _, producer := range producers[t] {
				producer.consumers = append(producer.consumers, s)
			}
		}
	}

	onPath := map[*stage]int{} // the stage's index in path plus one, or 0 if it is not on the path
	var path []*stage
	var visit func(s *stage)
	visit = func(s *stage) {
		if at := onPath[s]; at > 0 {
			p.reportCycle(path[at-1:])
		}
		if onPath[s] > 0 || s.sum != "" {
			return
		}
		path, onPath[s] = append(path, s), len(path)+1
		var follows []string
		for _, t := range s.in {
			for _, producer := range s.producers[t] {
				visit(producer)
				follows, s.depth = append(follows, fmt.Sprint(t, producer.sum)), max(s.depth, producer.depth+1)
			}
		}
		slices.Sort(follows)
		if !slices.Equal(p.shell, defaultShell) {
			follows = append(follows, p.shell...)
		}
		s.id, s.sum = executor.Key(s.name), executor.Key(append(follows, s.name, s.command)...)
		path, onPath[s], ordered = path[:len(path)-1], 0, append(ordered, s)
	}
	for _, s := range stages {
		visit(s)
	}
	return ordered
}

func whyNoProducer(t token, producers map[token][]*stage) string {
	switch other := (token{t.name, !t.private}); {
	case producers[other] == nil:
		return "no stage gives"
	case t.private:
		return `no chunk gives: it belongs under "in"`
	default:
		return `is private to each chunk: only the join's "fanin" can take it`
	}
}

func (p *parser) reportCycle(cycle []*stage) {
	if len(p.errs) > 100 {
		return
	}
	var names []string
	for _, s := range append(slices.Clip(cycle[:min(len(cycle), 20)]), cycle[0]) {
		names = append(names, fmt.Sprintf("%q", s.name))
	}
	p.errorf(cycle[0].line, "there is a cycle: %s", strings.Join(names, " waits for "))
}
