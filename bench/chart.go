package main

import (
	"fmt"
	"html"
	"strings"
)

// drawChart draws the sorted costs as an SVG bar chart, on a linear scale from zero. The chart has its own
// background, so that it is legible on light and dark pages.
func drawChart(costs []forkCost) string {
	const width, top, pitch, left, longest = 720, 62, 26, 200, 450
	var s strings.Builder
	height := top + pitch*len(costs) + 12
	fmt.Fprintf(&s, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="sans-serif" font-size="13" fill="#1f2328">
<title>The cost of a fork</title>
<rect x="0.5" y="0.5" width="%d" height="%d" rx="6" fill="#fff" stroke="#d0d7de"/>
<text x="16" y="26" font-size="16" font-weight="bold">The cost of a fork</text>
<text x="16" y="45" fill="#59636e">Against plain recursion, for fib with a fork at every call on one processor. Shorter is better.</text>
`, width, height, width-1, height-1)
	for i, c := range costs {
		y, length := top+pitch*i, longest*c.overPlain/costs[len(costs)-1].overPlain
		colour, weight := "#9aa4af", "normal"
		if c.isTarai {
			colour, weight = "#0969da", "bold"
		}
		fmt.Fprintf(&s, `<g font-weight="%s"><text x="%d" y="%d" text-anchor="end">%s</text>`, weight, left-8, y+14, html.EscapeString(c.label))
		fmt.Fprintf(&s, `<rect x="%d" y="%d" width="%.1f" height="18" fill="%s"/>`, left, y, length, colour)
		fmt.Fprintf(&s, `<text x="%.1f" y="%d">%s</text></g>`+"\n", left+length+6, y+14, times(c.overPlain))
	}
	return s.String() + "</svg>\n"
}
