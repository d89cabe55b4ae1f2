package main

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
)

// none fills a cell that has no figure.
const none = "–"

// paragraph returns a blank line and then the text, wrapped as the docs are.
func paragraph(text string) (s string) {
	const width = 120
	used := width
	for word := range strings.FieldsSeq(text) {
		if used += 1 + len(word); used > width {
			s, used = s+"\n"+word, len(word)
		} else {
			s += " " + word
		}
	}
	return s + "\n"
}

// markdownTable formats a caption and a table whose first row is the head. It leaves out the columns that have
// only dashes, and returns nothing for a table with no rows under its head.
func markdownTable(caption string, rows []row) string {
	if len(rows) == 1 {
		return ""
	}
	for column := len(rows[0]) - 1; column > 0; column-- {
		if !slices.ContainsFunc(rows[1:], func(cells row) bool { return cells[column] != none }) {
			for i := range rows {
				rows[i] = slices.Delete(rows[i], column, column+1)
			}
		}
	}
	s := paragraph(caption) + "\n"
	for i, cells := range rows {
		s += "| " + strings.Join(cells, " | ") + " |\n"
		if i == 0 {
			s += strings.Repeat("| --- ", len(cells)) + "|\n"
		}
	}
	return s
}

// number formats x with three significant digits, or as a whole number if that has more.
func number(x float64) string {
	if x == 0 || math.IsInf(x, 0) || math.IsNaN(x) {
		return fmt.Sprint(x)
	}
	return strconv.FormatFloat(x, 'f', max(0, 2-int(math.Floor(math.Log10(math.Abs(x))))), 64)
}

func times(x float64) string { return number(x) + "x" }

func duration(ns float64) string {
	switch {
	case ns >= 1e6:
		return number(ns/1e6) + " ms"
	case ns >= 1e3:
		return number(ns/1e3) + " µs"
	}
	return number(ns) + " ns"
}

// heading names the machine and the version of every contender.
func (b *bench) heading() string {
	versions := []string{runtime.Version()}
	if info, ok := debug.ReadBuildInfo(); ok {
		short := map[string]string{
			"golang.org/x/sync": errGroup, "github.com/sourcegraph/conc": concLib, "github.com/alitto/pond/v2": pondLib,
		}
		for _, dep := range info.Deps {
			if name, ok := short[dep.Path]; ok {
				versions = append(versions, name+" "+dep.Version)
			}
		}
	}
	for _, peer := range b.natives {
		versions = append(versions, peer.name+" "+peer.version)
	}
	s := paragraph(fmt.Sprintf("%s, %d processors, %s/%s; %s. Run with -rounds %d.",
		processor(), b.procs, runtime.GOOS, runtime.GOARCH, strings.Join(versions, ", "), b.rounds))
	for _, name := range []string{"GOGC", "GOMEMLIMIT"} {
		if value := os.Getenv(name); value != "" {
			s += fmt.Sprintf("%s=%s is not the default.\n", name, value)
		}
	}
	if b.tiny {
		s += "The sizes are tiny, so the figures mean nothing.\n"
	}
	return s
}

func processor() string {
	info, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it
	if match := regexp.MustCompile(`model name\s*: (.+)`).FindSubmatch(info); match != nil {
		return string(match[1])
	}
	return "Unknown processor"
}
