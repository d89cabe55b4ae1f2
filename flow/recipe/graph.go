package recipe

import (
	"io"

	"github.com/tarai/tarai/flow/internal/monitor"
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
