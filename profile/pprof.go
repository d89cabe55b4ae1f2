package profile

import (
	"cmp"
	"io"

	pprof "github.com/google/pprof/profile"
)

// WritePprof writes the times of each call site as a profile that "go tool pprof" opens.
// Its sample types are work (the default), span and wasted. A sample is at the line that
// calls Tarai, with no stack above it, and its tag "call" says what that line calls.
func (p *Profile) WritePprof(w io.Writer) error {
	if err := p.Check(); err != nil {
		return err
	}
	// The mapping tells pprof that there is no binary in which to look for symbols.
	mapping := &pprof.Mapping{ID: 1, File: "tarai", HasFunctions: true, HasFilenames: true, HasLineNumbers: true}
	out := &pprof.Profile{DefaultSampleType: "work", Mapping: []*pprof.Mapping{mapping}}
	for _, name := range []string{"work", "span", "wasted"} {
		out.SampleType = append(out.SampleType, &pprof.ValueType{Type: name, Unit: "nanoseconds"})
	}
	functions := map[[2]string]*pprof.Function{}
	for i, times := range p.Totals().Sites {
		site := p.Sites[i]
		key := [2]string{site.Function, site.File}
		if functions[key] == nil {
			functions[key] = &pprof.Function{ID: uint64(len(functions) + 1), Name: cmp.Or(site.Function, site.Call), Filename: site.File}
			out.Function = append(out.Function, functions[key])
		}
		location := &pprof.Location{ID: uint64(i + 1), Mapping: mapping, Line: []pprof.Line{{Function: functions[key], Line: int64(site.Line)}}}
		out.Location = append(out.Location, location)
		out.Sample = append(out.Sample, &pprof.Sample{
			Location: []*pprof.Location{location},
			Value:    []int64{int64(times.Work), int64(times.Span), int64(times.Wasted)},
			Label:    map[string][]string{"call": {site.Call}},
		})
	}
	return out.Write(w)
}
