package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tarai/tarai/profile"
)

// drawnStrands is about as many strands as a reader can tell apart on a page.
const drawnStrands = 150

// A drawing is the graph, ready for SVG.
type drawing struct {
	Caption       string
	Width, Height float64
	LeastWidth    float64 // on a narrower screen the drawing scrolls
	Edges         []mark
	Nodes         []mark
}

// A mark is one SVG path, with its tooltip.
type mark struct{ Class, Path, Tip string }

var (
	edgeNames = [...]string{profile.NextEdge: "next", profile.ForkEdge: "fork", profile.JoinEdge: "join", profile.ReadEdge: "read"}
	fateNames = [...]string{profile.Needed: "needed", profile.Kept: "kept", profile.Wasted: "wasted"}
)

// A canvas is a layout with a scale.
type canvas struct {
	*layout
	pitch  point // the distance between columns, and between rows
	margin float64
}

func (c canvas) at(i int) point {
	return point{c.margin + c.column[i]*c.pitch.X, c.margin + float64(c.row[i])*c.pitch.Y}
}

func (r *Report) draw() (d drawing) {
	p, path := r.profile, r.totals.Path
	d.Caption = "The graph has " + counted(r.totals.Strands, "strand")
	if len(p.Strands) > drawnStrands {
		graph := profile.Profile{Sites: p.Sites, Strands: p.Strands} // the heap is not drawn
		p = graph.Collapse(drawnStrands)
		path = p.Totals().Path
	}
	if int64(len(p.Strands)) < r.totals.Strands {
		d.Caption += fmt.Sprintf(", collapsed here to %d", len(p.Strands))
	}

	strands, thinned := untangle(p.Strands, path)
	if thinned {
		d.Caption += ". Edges that a longer path implies are left out"
	}

	l := newLayout(strands)
	c := canvas{layout: l, margin: 18, pitch: point{min(max(1080/(l.width+1), 14), 60), min(max(720/float64(l.rows), 18), 48)}}
	d.Width, d.Height = 2*c.margin+l.width*c.pitch.X, 2*c.margin+float64(l.rows-1)*c.pitch.Y
	d.LeastWidth = d.Width * min(max(10/c.pitch.X, 0.6), 1)
	d.Edges = c.edges(path)

	costliest := slices.MaxFunc(p.Strands, func(a, b profile.Strand) int { return cmp.Compare(drawnCost(a), drawnCost(b)) })
	const smallest = 3.5
	largest := min(0.42*min(c.pitch.X, c.pitch.Y), 13)
	for i, s := range p.Strands {
		weight := min(float64(s.Cost)/float64(max(drawnCost(costliest), 1)), 1)
		node := mark{Class: fateNames[s.Fate], Path: shape(s, c.at(i), smallest+(largest-smallest)*math.Sqrt(weight)), Tip: r.describe(s)}
		if slices.Contains(path, i) {
			node.Class, node.Tip = node.Class+" critical", node.Tip+"\non the critical path"
		}
		d.Nodes = append(d.Nodes, node)
	}
	return d
}

// drawnCost is zero for a wasted strand, so that a cost that may be only an estimate does not set the scale.
func drawnCost(s profile.Strand) time.Duration {
	if s.Fate == profile.Wasted {
		return 0
	}
	return s.Cost
}

// edges returns one mark for each pair of strands that an edge connects. Those of the critical path come last,
// so that they are drawn on top.
func (c canvas) edges(path []int) []mark {
	var plain, critical []mark
	for to, s := range c.strands {
		seen, step := map[int]bool{}, slices.Index(path, to)
		for _, e := range s.After {
			if seen[e.From] {
				continue
			}
			seen[e.From] = true
			m := mark{Class: edgeNames[e.Kind], Path: c.route(e, to), Tip: edgeNames[e.Kind]}
			if step > 0 && path[step-1] == e.From {
				m.Class += " critical"
				critical = append(critical, m)
			} else if !c.implied(e, to) {
				plain = append(plain, m)
			}
		}
	}
	return append(plain, critical...)
}

// route returns the path of an edge. The path changes columns only between two adjacent rows, and otherwise
// runs down the column that the layout left free.
func (c canvas) route(e profile.Edge, to int) string {
	a, b := c.at(e.From), c.at(to)
	switch long := c.row[to]-c.row[e.From] > 1; {
	case !long:
		return fmt.Sprint("M", a, "L", b)
	case e.Kind == profile.JoinEdge:
		return fmt.Sprint("M", a, "V", px(b.Y-c.pitch.Y), "L", b)
	case e.From == c.parent[to]:
		return fmt.Sprint("M", a, "L", point{b.X, a.Y + c.pitch.Y}, "V", px(b.Y))
	}
	// No column is free for the edge, so it curves outwards. Otherwise it would seem to touch the strands that
	// it passes.
	return fmt.Sprint("M", a, "Q", point{max(a.X, b.X) + 1.5*c.margin, (a.Y + b.Y) / 2}, " ", b)
}

// shape is a square for a summary, a diamond for waiting, and otherwise a circle.
func shape(s profile.Strand, at point, radius float64) string {
	switch {
	case s.Summary != nil:
		half := 0.9 * radius
		return fmt.Sprintf("M%vh%.1[2]fv%.1[2]fh-%.1[2]fz", point{at.X - half, at.Y - half}, 2*half)
	case s.Waits:
		return fmt.Sprintf("M%vl%.1[2]f,%.1[2]f -%.1[2]f,%.1[2]f -%.1[2]f,-%.1[2]fz", point{at.X, at.Y - 1.15*radius}, 1.15*radius)
	}
	radius = math.Round(10*radius) / 10 // so that the two arcs meet
	return fmt.Sprintf("M%va%.1[2]f,%.1[2]f 0 0 0 %.1[3]f,0a%.1[2]f,%.1[2]f 0 0 0 -%.1[3]f,0z", point{at.X - radius, at.Y}, radius, 2*radius)
}

func (r *Report) describe(s profile.Strand) string {
	lines := []string{r.siteName(s.Site)}
	switch {
	case s.Summary != nil:
		lines = append(lines, fmt.Sprintf("summary of %s: work %s, span %s", counted(s.Summary.Strands, "strand"), duration(s.Cost), duration(s.Summary.Span)))
	case s.Waits:
		lines = append(lines, "waits for "+duration(s.Cost))
	default:
		lines = append(lines, "costs "+duration(s.Cost))
	}
	if s.Fate != profile.Needed {
		lines = append(lines, "speculation, "+fateNames[s.Fate])
	}
	if s.Fate == profile.Wasted && s.Guessed {
		lines = append(lines, "its cost is an estimate")
	}
	return strings.Join(lines, "\n")
}
