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

// A clause is a draft that has passed its first test, and has been copied to its own memory.
type clause struct {
	given.Entry
	body
	step   *step
	exempt bool // exempt from the limit on weight, because it is an input or replaces a kept clause

	eligible []int32 // the literals on which inferences are made; set when it is given
}

// A step is a row of literals and the inference that produced it. A clause that was simplified is the last in a
// chain of steps.
type step struct {
	row   flat
	rule  derivation.Rule
	input *term.Clause
	main  *step
	links []link
}

// A link is like a derivation.Link, but points to its premise, which has no number yet.
type link struct {
	premise             *step
	target, at, literal int32
	flipped             bool
}

// The approximate sizes of these objects on a 64-bit machine, for the limit on memory.
const clauseBytes, literalBytes, stepBytes, linkBytes, cellBytes = 112, 24, 80, 24, 8

// A draft is the conclusion that a worker is simplifying and testing, with the steps that produced it. It lives
// in reused buffers, so a draft that is discarded has allocated nothing.
type draft struct {
	body
	row    flat
	exempt bool
	base   *step  // the main premise of the first of steps
	steps  []step // their main fields are not set until save
	links  []link // the links of all the steps
	builder
}

// reset empties the draft, to start a clause whose main premise is base.
func (d *draft) reset(base *step, exempt bool) {
	d.base, d.exempt, d.steps, d.links = base, exempt, d.steps[:0], d.links[:0]
	d.cutTo(0)
}

// load sets the draft to c.
func (d *draft) load(c *clause) {
	d.reset(c.step, c.exempt)
	d.setRow(c.step.row, c.vars)
}

func (d *draft) setRow(row flat, vars int) {
	d.row, d.literals, d.vars = row, row.split(d.literals[:0]), vars
}

// advance adds a step whose conclusion is the row that has just been built. It reports false if the row is too
// large or the run has ended.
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
