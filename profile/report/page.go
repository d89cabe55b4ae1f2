package report

import (
	"bufio"
	_ "embed" // for the page and its style
	"html/template"
	"io"
	"strconv"
	"sync"

	"github.com/tarai/tarai/internal/shared/pagestyle"
)

// These are how many sites and ranges of depths a table lists on the page.
const pageSites, pageDepths = 500, 32

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	pageStyle template.CSS

	pageTemplate = sync.OnceValue(func() *template.Template {
		return template.Must(template.New("page").Funcs(template.FuncMap{"px": px}).Parse(pageSource))
	})
)

type page struct {
	content
	Style   template.CSS
	Machine string
	Graph   drawing

	// These plot a figure against the number of workers.
	Speedup, AllSpeedups, Peaks chart
	// OverTime has a chart for each table of holders.
	OverTime []chart
}

// WriteHTML writes the report as a page. It has the first policy's speed-up, tables of the 500 heaviest call
// sites, the graph with its critical path, and then the other policies and space. The page has no scripts, and
// refers to no other file.
func (r *Report) WriteHTML(w io.Writer) error {
	p := page{
		content: r.content(pageSites, pageDepths), Style: pagestyle.Base + pageStyle, Machine: r.machine(), Graph: r.draw(),
		Speedup: r.speedupChart(r.sweeps[:1]), AllSpeedups: r.speedupChart(r.sweeps),
	}
	if r.hasHeap() {
		p.Peaks, p.OverTime = r.peakChart(), r.spaceCharts()
	}
	out := bufio.NewWriter(w)
	if err := pageTemplate().Execute(out, p); err != nil {
		return err
	}
	return out.Flush()
}

func px(x float64) string { return strconv.FormatFloat(x, 'f', 1, 64) }

type point struct{ X, Y float64 }

// String formats the point for an SVG path.
func (p point) String() string { return px(p.X) + "," + px(p.Y) }
