package main

import (
	"fmt"
	"io"
	"time"

	"github.com/tarai/tarai/examples/prove/tableau"
)

// redrawEvery is also the wait before the first drawing, so a short search shows none.
const redrawEvery = 200 * time.Millisecond

// A progressLine is one line of a terminal, drawn over and over. It is a courtesy, so errors in writing it are ignored.
type progressLine struct {
	out   io.Writer
	began time.Time
	drawn time.Duration // when it was last drawn
	width int           // of the longest drawing
}

func (p *progressLine) update(r tableau.Result) {
	elapsed := time.Since(p.began)
	if elapsed-p.drawn < redrawEvery {
		return
	}
	line := fmt.Sprintf("searching: %.1f s, %.1f million inferences, bound %d",
		elapsed.Seconds(), float64(r.Inferences)/1e6, r.Bound)
	p.drawn, p.width = elapsed, max(p.width, len(line))
	_, _ = fmt.Fprintf(p.out, "\r%-*s", p.width, line)
}

func (p *progressLine) erase() {
	if p.width > 0 {
		_, _ = fmt.Fprintf(p.out, "\r%*s\r", p.width, "")
	}
}
