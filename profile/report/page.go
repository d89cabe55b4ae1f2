package report

import (
	"bufio"
	_ "embed" // for the page and its style
	"html/template"
	"io"
	"strconv"
	"sync"
)

// pageSites is how many sites a table lists on the page.
const pageSites = 500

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
	Charts  []chart // against the number of workers
	Space   []chart // over time, one for each table of holders
	Graph   drawing
}

// WriteHTML writes the page: charts of speed-up and space, the graph with its critical
// path, and the tables, which list the 500 heaviest call sites. It has no scripts, and
// refers to no other file.
func (r *Report) WriteHTML(w io.Writer) error {
	p := page{
		content: r.content(pageSites), Style: pageStyle, Machine: counted(r.workers[r.chosen], "worker"),
		Charts: []chart{r.speedupChart()}, Graph: r.draw(),
	}
	if r.hasHeap() {
		p.Charts, p.Space = append(p.Charts, r.peakChart()), r.spaceCharts()
	}
	out := bufio.NewWriter(w)
	if err := pageTemplate().Execute(out, p); err != nil {
		return err
	}
	return out.Flush()
}

func px(x float64) string { return strconv.FormatFloat(x, 'f', 1, 64) }

type point struct{ X, Y float64 }

// String is the point as a path has it.
func (p point) String() string { return px(p.X) + "," + px(p.Y) }
