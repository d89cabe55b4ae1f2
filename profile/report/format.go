package report

import (
	"fmt"
	"math"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// printable makes a name from a file safe for a terminal, and short enough for a table.
func printable(name string) string {
	const longest = 200
	if short := fmt.Sprintf("%.*s", longest, name); len(short) < len(name) {
		name = short + "…"
	}
	return strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return unicode.ReplacementChar
		}
		return r
	}, name)
}

// duration formats d with three significant digits, which is as precise as one run can be.
func duration(d time.Duration) string {
	unit := time.Nanosecond
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit).String()
}

func size(bytes int64) string {
	if bytes < humanize.KiByte { // IBytesN would print tenths of a byte
		return humanize.IBytes(uint64(bytes))
	}
	return humanize.IBytesN(uint64(bytes), 3)
}

func factor(x float64) string {
	switch {
	case x < 0.1:
		return fmt.Sprintf("%.2g", x)
	case x < 9.995:
		return fmt.Sprintf("%.2f", x)
	case x < 99.95:
		return fmt.Sprintf("%.1f", x)
	}
	return humanize.Commaf(math.Round(x))
}

func percent[N ~int64](part, whole N) string {
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(max(whole, 1)))
}

// counted returns, for instance, "1 strand" or "1,024 strands".
func counted[N int | int64](n N, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(min(n, 2)), noun, "")
}

func (r *Report) siteName(site int) string { return printable(r.profile.Sites[site].String()) }
