package recipe

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tarai/tarai/flow/internal/executor"
)

// link joins the stages by their tokens, and returns them with each after those that it follows.
func (p *parser) link(stages []*stage) (ordered []*stage) {
	givers := map[token][]*stage{}
	for _, s := range stages {
		s.out = slices.Compact(slices.SortedFunc(slices.Values(s.out), func(a, b token) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) }))
		for _, t := range s.out {
			givers[t] = append(givers[t], s)
		}
	}
	links := 0
	for _, s := range stages {
		s.givers = map[token][]*stage{}
		for _, t := range s.in {
			if s.givers[t] = givers[t]; len(givers[t]) == 0 {
				p.fault(s.inLine[t], "the stage %q takes the token %q, which %s", s.name, t.name, whyNoGiver(t, givers))
			}
			if links += len(givers[t]); links > maxLinks {
				p.fault(s.line, "there are more than %d links from one stage to another", maxLinks)
				return nil
			}
			for _, giver := range givers[t] {
				giver.takers = append(giver.takers, s)
			}
		}
	}

	onPath := map[*stage]int{} // one more than where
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
			for _, giver := range s.givers[t] {
				visit(giver)
				follows, s.depth = append(follows, fmt.Sprint(t, giver.sum)), max(s.depth, giver.depth+1)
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

func whyNoGiver(t token, givers map[token][]*stage) string {
	switch other := (token{t.name, !t.private}); {
	case givers[other] == nil:
		return "no stage gives"
	case t.private:
		return `no chunk gives: it belongs under "in"`
	default:
		return `is private to each chunk: only the join's "fanin" can take it`
	}
}

func (p *parser) reportCycle(cycle []*stage) {
	if len(p.faults) > 100 {
		return
	}
	var names []string
	for _, s := range append(slices.Clip(cycle[:min(len(cycle), 20)]), cycle[0]) {
		names = append(names, fmt.Sprintf("%q", s.name))
	}
	p.fault(cycle[0].line, "there is a cycle: %s", strings.Join(names, " waits for "))
}

// WriteGraph writes the stages and their tokens in Graphviz's dot language.
func (r *Recipe) WriteGraph(w io.Writer) error {
	quote := func(s string) string {
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(s) + `"`
	}
	var dot strings.Builder
	dot.WriteString("digraph recipe {\n\tnode [shape=box];\n")
	for _, s := range r.stages {
		style := ""
		if s.role == chunk {
			style = ", shape=box3d"
		}
		fmt.Fprintf(&dot, "\t%s [tooltip=%s%s];\n", quote(s.name), quote(s.command), style)
		for _, t := range s.in {
			label := t.name
			if t == splitDone || t == counted {
				label = ""
			}
			for _, giver := range s.givers[t] {
				fmt.Fprintf(&dot, "\t%s -> %s [label=%s];\n", quote(giver.name), quote(s.name), quote(label))
			}
		}
	}
	_, err := io.WriteString(w, dot.String()+"}\n")
	return err
}
