package report

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tarai/tarai/profile"
)

// The bounds of the plot in a chart, whose viewBox in page.html is 400 by 270.
const (
	plotLeft, plotRight = 62, 378
	plotTop, plotBottom = 12, 228
)

// seriesStyles is how many styles page.css has for policies.
const seriesStyles = 6

type chart struct {
	Title, XLabel  string
	XTicks, YTicks []tick
	Series         []series
}

type series struct {
	Name  string // for the legend; a series with no name is not listed there
	Class string
	Path  string
	Dots  []dot
}

type dot struct {
	point
	Tip string
}

func policyClass(i int) string { return fmt.Sprintf("policy%d", i%seriesStyles) }

func (r *Report) speedupChart(sweeps []sweep) chart {
	ceiling := r.totals.Parallelism()
	low, high := 1.0, min(max(1.25*ceiling, 4), profile.MaxWorkers)
	r.eachSchedule(func(s *profile.Schedule) { low, high = min(low, s.Speedup), max(high, s.Speedup) })
	if low > 0.95 { // too close to 1 to extend the axis for
		low = 1
	}
	y := logAxis(max(low, 1.0/1024), high, plotBottom, plotTop)
	c, x := r.workersChart("Simulated speed-up", sweeps, y, func(s *profile.Schedule) (float64, string) { return s.Speedup, factor(s.Speedup) + "×" })
	c.YTicks = y.ticks(func(v float64) string {
		if v < 1 {
			return fmt.Sprintf("1/%.0f×", 1/v)
		}
		return humanize.Commaf(v) + "×"
	})

	end := min(y.high, x.high)
	ideal := series{Name: "ideal", Class: "ideal", Path: fmt.Sprint("M", point{x.at(1), y.at(1)}, "L", point{x.at(end), y.at(end)})}
	limit := series{Name: "parallelism, " + factor(ceiling), Class: "ceiling"}
	if ceiling > y.high {
		limit.Name += " (above the chart)"
	} else {
		limit.Path = fmt.Sprint("M", point{plotLeft, y.at(ceiling)}, "H", plotRight)
	}
	c.Series = append(c.Series, ideal, limit)
	return c
}

func (r *Report) peakChart() chart {
	low, high := math.Inf(1), 1.0
	r.eachSchedule(func(s *profile.Schedule) {
		low, high = min(low, float64(max(s.Peak, 1))), max(high, float64(s.Peak))
	})
	y := logAxis(low, high, plotBottom, plotTop)
	c, _ := r.workersChart("Simulated peak space", r.sweeps, y, func(s *profile.Schedule) (float64, string) { return float64(s.Peak), size(s.Peak) })
	c.YTicks = y.ticks(sizeLabel)
	return c
}

func (r *Report) eachSchedule(visit func(*profile.Schedule)) {
	for _, s := range r.sweeps {
		for _, schedule := range s.schedules {
			visit(schedule)
		}
	}
}

// workersChart plots one figure of each schedule against the number of workers.
func (r *Report) workersChart(title string, sweeps []sweep, y axis, figure func(*profile.Schedule) (float64, string)) (chart, axis) {
	x := logAxis(1, profile.MaxWorkers, plotLeft, plotRight)
	c := chart{Title: title, XLabel: "workers", XTicks: x.ticks(humanize.Commaf)}
	for k, s := range sweeps {
		line := series{Name: s.policy, Class: policyClass(k)}
		var points []string
		for i, schedule := range s.schedules {
			value, text := figure(schedule)
			at := point{x.at(float64(r.workers[i])), y.at(value)}
			points = append(points, at.String())
			line.Dots = append(line.Dots, dot{at, fmt.Sprintf("%s on %s: %s", s.policy, counted(r.workers[i], "worker"), text)})
		}
		line.Path = "M" + strings.Join(points, "L")
		c.Series = append(c.Series, line)
	}
	return c, x
}

// spaceCharts plots space over time, for each policy. The charts share the scale of time. Each has its own
// scale of bytes, because one policy may need a thousand times the space of another.
func (r *Report) spaceCharts() (charts []chart) {
	var longest float64
	for _, s := range r.sweeps {
		longest = max(longest, float64(s.schedules[r.chosen].Time))
	}
	x := linearAxis(longest, decimalStep(longest), plotLeft, plotRight)
	for k, s := range r.sweeps {
		run := s.schedules[r.chosen]
		step := binaryStep(float64(run.Peak))
		y := linearAxis(math.Ceil(float64(run.Peak)/step)*step, step, plotBottom, plotTop)
		var path strings.Builder
		fmt.Fprint(&path, "M", point{plotLeft, plotBottom})
		for _, u := range run.Space {
			fmt.Fprint(&path, "H", px(x.at(float64(u.Time))), "V", px(y.at(float64(u.Bytes))))
		}
		fmt.Fprint(&path, "H", px(x.at(float64(run.Time))), "V", plotBottom)
		charts = append(charts, chart{
			Title: "Simulated space over time, " + s.policy, XLabel: "time",
			XTicks: x.ticks(func(v float64) string { return duration(time.Duration(v)) }), YTicks: y.ticks(sizeLabel),
			Series: []series{{Class: "area " + policyClass(k), Path: path.String()}},
		})
	}
	return charts
}

// sizeLabel drops the zeros that a round size ends with.
func sizeLabel(bytes float64) string {
	number, unit, _ := strings.Cut(humanize.IBytesN(uint64(min(bytes, 1<<63)), 3), " ")
	if strings.Contains(number, ".") {
		number = strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
	}
	return number + " " + unit
}
