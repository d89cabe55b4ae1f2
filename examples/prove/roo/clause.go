package roo

import (
	"slices"

	"github.com/tarai/tarai/examples/logic/term"
	"github.com/tarai/tarai/examples/prove/derivation"
	"github.com/tarai/tarai/examples/prove/given"
)

// A body is the literals of a clause.
type body struct {
	literals []flat
	vars     int
	features features
}

// A clause has passed the tests, and has memory of its own.
type clause struct {
	given.Entry
	body
	step   *step
	exempt bool // from the limit on weight, as it is an input or stands for a clause that was kept

	eligible []int32 // the literals on which inferences are made; set when it is given
}

// A step is a row of literals and how it came about. A clause that was simplified is the last of a chain of them.
type step struct {
	row   flat
	rule  derivation.Rule
	input *term.Clause
	main  *step
	links []link
}

// A link is a derivation.Link whose premise has no number yet.
type link struct {
	premise             *step
	target, at, literal int32
	flipped             bool
}

// About what these take on a 64-bit machine.
const clauseBytes, literalBytes, stepBytes, linkBytes, cellBytes = 112, 24, 80, 24, 8

// A draft is the clause that a worker is testing, with its history. It is all in buffers that are used again, so a
// draft that is discarded has allocated nothing.
type draft struct {
	body
	row    flat
	exempt bool
	base   *step  // the main premise of the first of steps
	steps  []step // their mains are not set
	links  []link // of all the steps
	builder
}

// reset empties the draft, for a clause that is to follow from base.
func (d *draft) reset(base *step, exempt bool) {
	d.base, d.exempt, d.steps, d.links = base, exempt, d.steps[:0], d.links[:0]
	d.cutTo(0)
}

// load makes c the draft.
func (d *draft) load(c *clause) {
	d.reset(c.step, c.exempt)
	d.setRow(c.step.row, c.vars)
}

func (d *draft) setRow(row flat, vars int) {
	d.row, d.literals, d.vars = row, row.split(d.literals[:0]), vars
}

// advance makes the row that has just been built the draft, and reports false if it could not be built.
func (d *draft) advance(rule derivation.Rule, links ...link) bool {
	row, ok := d.end()
	if ok {
		d.links = append(d.links, links...)
		d.steps = append(d.steps, step{row: row, rule: rule, links: d.links[len(d.links)-len(links):]})
		d.setRow(row, d.renamedVars())
	}
	return ok
}

// save copies the draft out of its buffers.
func (d *draft) save() (c *clause, bytes int) {
	c = &clause{body: d.body, step: d.base, exempt: d.exempt}
	for _, s := range d.steps {
		c.step = &step{row: slices.Clone(s.row), rule: s.rule, input: s.input, main: c.step, links: slices.Clone(s.links)}
		bytes += stepBytes + len(s.links)*linkBytes + len(s.row)*cellBytes
	}
	c.literals = c.step.row.split(make([]flat, 0, len(d.literals)))
	return c, bytes + clauseBytes + len(c.literals)*literalBytes
}
