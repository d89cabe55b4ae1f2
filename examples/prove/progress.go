package main

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/tarai/tarai/examples/prove/given"
	"github.com/tarai/tarai/examples/prove/tableau"
)

// redrawEvery is the time between updates. It is also the wait before the first, so a short search shows no
// progress.
const redrawEvery = 200 * time.Millisecond

// A progressLine is one line of a terminal that is redrawn repeatedly. It is not essential, so errors in writing
// it are ignored.
type progressLine struct {
	out   io.Writer
	began time.Time

	mu      sync.Mutex // guards the fields below, because in a race both engines report
	tableau tableau.Result
	roo     given.Counts
	drawn   time.Duration // when it was last drawn
	width   int           // the length of the longest line drawn so far
}

func (p *progressLine) update(r tableau.Result)  { p.redrawAfter(func() { p.tableau = r }) }
func (p *progressLine) updateRoo(c given.Counts) { p.redrawAfter(func() { p.roo = c }) }

func (p *progressLine) redrawAfter(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	elapsed := time.Since(p.began)
	if elapsed-p.drawn < redrawEvery {
		return
	}
	line := fmt.Sprintf("searching: %.1f s", elapsed.Seconds())
	if p.tableau.Inferences > 0 {
		line += fmt.Sprintf(", %.1f million inferences, bound %d", float64(p.tableau.Inferences)/1e6, p.tableau.Bound)
	}
	if p.roo.Kept > 0 {
		line += fmt.Sprintf(", %d clauses kept", p.roo.Kept)
	}
	p.drawn, p.width = elapsed, max(p.width, len(line))
	_, _ = fmt.Fprintf(p.out, "\r%-*s", p.width, line)
}

func (p *progressLine) erase() {
	if p.width > 0 {
		_, _ = fmt.Fprintf(p.out, "\r%*s\r", p.width, "")
	}
}
