package monitor

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/tarai/tarai/internal/shared/terminal"
)

// A Graph is a drawing of a workflow, for Graphviz to lay out.
type Graph struct {
	Name  string // a plain word, such as "recipe"
	Nodes []Node
	Edges []Edge
}

// A Node is a job, a file, or a group of either.
type Node struct {
	ID      string
	Label   string // empty for ID
	Tooltip string
	Shape   Shape
}

// A Shape is Graphviz's name for the outline of a node.
type Shape string

// These are the shapes of nodes.
const (
	OneJob   Shape = ""
	ManyJobs Shape = "box3d"
	Files    Shape = "note"
)

// An Edge leads from the node with one ID to the node with another.
type Edge struct{ From, To, Label string }

// Write writes the graph in Graphviz's dot language.
func (g *Graph) Write(w io.Writer) error {
	out := bufio.NewWriter(w) // keeps the first error for Flush
	_, _ = fmt.Fprintf(out, "digraph %s {\n\tnode [shape=box];\n", g.Name)
	for _, n := range g.Nodes {
		attributes := "tooltip=" + quoteTooltip(n.Tooltip)
		if n.Label != "" {
			attributes = "label=" + quote(n.Label) + ", " + attributes
		}
		if n.Shape != OneJob {
			attributes += ", shape=" + string(n.Shape)
		}
		_, _ = fmt.Fprintf(out, "\t%s [%s];\n", quote(n.ID), attributes)
	}
	for _, e := range g.Edges {
		_, _ = fmt.Fprintf(out, "\t%s -> %s [label=%s];\n", quote(e.From), quote(e.To), quote(e.Label))
	}
	_, _ = out.WriteString("}\n")
	return out.Flush()
}

// Graphviz reads backslash escapes and HTML entities in a label.
var dotEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "&", "&amp;")

// quote returns a string of the dot language that Graphviz shows as text.
func quote(text string) string { return `"` + dotEscapes.Replace(terminal.Escape(text)) + `"` }

// tooltipLength is the most characters in a tooltip, because Graphviz refuses very long strings.
const tooltipLength = 500

// quoteTooltip is like quote for a tooltip, whose backslash escapes Graphviz reads twice. It shortens a long text.
func quoteTooltip(text string) string {
	characters := []rune(terminal.Escape(text))
	if len(characters) > tooltipLength {
		characters = append(characters[:tooltipLength-1], '…')
	}
	return quote(strings.ReplaceAll(string(characters), `\`, `\\`))
}
