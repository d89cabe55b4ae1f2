package report

import "math"

// An axis maps a range of values to a range of pixels.
type axis struct {
	low, high float64
	from, to  float64
	log       bool
	marks     []float64
}

type tick struct {
	At    float64
	Label string
}

// logAxis covers low to high with marks at powers of two, in at most six steps.
func logAxis(low, high, from, to float64) axis {
	first := math.Floor(math.Log2(low))
	doublings := max(math.Ceil(math.Log2(high))-first, 1)
	step := math.Ceil(doublings / 6)
	a := axis{low: math.Exp2(first), from: from, to: to, log: true}
	for i := 0.0; i < doublings+step; i += step {
		a.high = math.Exp2(first + i)
		a.marks = append(a.marks, a.high)
	}
	return a
}

// linearAxis covers zero to high with marks a step apart.
func linearAxis(high, step, from, to float64) axis {
	a := axis{high: max(high, 1), from: from, to: to}
	for i := 0.0; i*step <= a.high; i++ {
		a.marks = append(a.marks, i*step)
	}
	return a
}

// decimalStep returns the least of 1, 2, 5, 10, 20 ... that cuts high into at most five parts.
func decimalStep(high float64) float64 {
	for power := 1.0; ; power *= 10 {
		for _, step := range []float64{power, 2 * power, 5 * power} {
			if 5*step >= high {
				return step
			}
		}
	}
}

// binaryStep is decimalStep for bytes, which read best in powers of two.
func binaryStep(high float64) float64 { return math.Exp2(math.Ceil(math.Log2(max(high/5, 1)))) }

// at returns the pixel for v. A value that is out of range is put at the nearer end.
func (a axis) at(v float64) float64 {
	v = min(max(v, a.low), a.high)
	part := (v - a.low) / (a.high - a.low)
	if a.log {
		part = math.Log(v/a.low) / math.Log(a.high/a.low)
	}
	return a.from + part*(a.to-a.from)
}

func (a axis) ticks(label func(float64) string) (ticks []tick) {
	for _, v := range a.marks {
		ticks = append(ticks, tick{a.at(v), label(v)})
	}
	return ticks
}
