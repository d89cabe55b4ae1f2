package recipe

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tarai/tarai/flow/internal/monitor"
	"github.com/tarai/tarai/internal/shared/naming"
)

// WriteGraph writes the stages and their tokens in Graphviz's dot language.
func (r *Recipe) WriteGraph(w io.Writer) error {
	g := monitor.Graph{Name: "recipe"}
	for _, s := range r.stages {
		node := monitor.Node{ID: s.name, Tooltip: s.command}
		if s.role == roleChunk {
			node.Shape = monitor.ManyJobs
		}
		g.Nodes = append(g.Nodes, node)
		for _, t := range s.in {
			label := t.name
			if t == splitDone || t == counted {
				label = ""
			}
			for _, producer := range s.producers[t] {
				g.Edges = append(g.Edges, monitor.Edge{From: producer.name, To: s.name, Label: label})
			}
		}
	}
	return g.Write(w)
}

// DryRun writes every command for each name to w, in an order in which they could run, without running any. A
// splitjoin is shown as if it had two chunks.
func (r *Recipe) DryRun(w io.Writer, names []string) error {
	names, err := distinct(names)
	if err != nil {
		return err
	}
	const chunks = 2
	out := bufio.NewWriter(w)
	for _, name := range names {
		for _, s := range r.stages {
			numbers := []int{chunks}
			if s.role == roleChunk {
				numbers = []int{0, 1}
			}
			for _, n := range numbers {
				script, err := s.script(r.shell, name, n)
				if err != nil {
					return errors.Join(out.Flush(), &Error{r.path, s.line, fmt.Sprintf("for %s: %v", naming.Quote(name), err)})
				}
				if _, err := fmt.Fprintf(out, "# %s: %s\n%s\n", naming.Quote(name), naming.Quote(s.label(n)), strings.TrimSpace(script)); err != nil {
					return err
				}
			}
		}
	}
	return out.Flush()
}
