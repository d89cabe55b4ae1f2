package profile

import "time"

// These types are the lines of a file. Their keys must never change, and nor must the numbers of the fates, the
// kinds of edge and the kinds of sharing. Times are in nanoseconds, indexes count from zero, and a missing key
// means zero. Version 2 only adds keys, so one reader serves both versions.

type wireHeader struct {
	Sites       int64 `json:"sites"`
	Strands     int64 `json:"strands"`
	Allocations int64 `json:"allocations"`
	Shallow     int64 `json:"shallow,omitzero"`
}

type wireSite struct {
	Call      string `json:"call,omitzero"`
	Function  string `json:"func,omitzero"`
	File      string `json:"file,omitzero"`
	Line      int    `json:"line,omitzero"`
	Calls     int64  `json:"calls,omitzero"`
	Kept      int64  `json:"kept,omitzero"`
	Discarded int64  `json:"discarded,omitzero"`

	// Since version 2.
	Elided   int64         `json:"elided,omitzero"`
	Overrun  time.Duration `json:"overrun,omitzero"`
	Sharing  Sharing       `json:"sharing,omitzero"` // 0 none, 1 a variable, 2 results
	Unelided bool          `json:"unelided,omitzero"`
}

type wireStrand struct {
	Cost    int64        `json:"c,omitzero"`
	Site    int          `json:"s,omitzero"`
	After   []wireEdge   `json:"a,omitzero"`
	Fate    Fate         `json:"f,omitzero"` // 0 needed, 1 kept, 2 wasted
	Waits   bool         `json:"w,omitzero"`
	Until   int          `json:"u,omitzero"`
	Guessed bool         `json:"g,omitzero"`
	Summary *wireSummary `json:"m,omitzero"`

	// Since version 2, in which a kept strand may also have "u".
	Depth int `json:"d,omitzero"`
	Items int `json:"i,omitzero"`
}

type wireEdge struct {
	From int      `json:"f,omitzero"`
	Kind EdgeKind `json:"k,omitzero"` // 0 next, 1 fork, 2 join, 3 read
	Lead int64    `json:"l,omitzero"`
}

type wireSummary struct {
	Strands int64       `json:"n,omitzero"`
	Span    int64       `json:"d,omitzero"`
	Serial  int64       `json:"e,omitzero"`
	Shares  []wireShare `json:"h,omitzero"`
}

type wireShare struct {
	Site    int   `json:"s,omitzero"`
	Work    int64 `json:"c,omitzero"`
	Span    int64 `json:"d,omitzero"`
	Kept    int64 `json:"k,omitzero"`
	Wasted  int64 `json:"x,omitzero"`
	Waiting int64 `json:"w,omitzero"`
}

type wireAllocation struct {
	Bytes int64 `json:"n,omitzero"`
	Site  int   `json:"s,omitzero"`
	By    int   `json:"b,omitzero"`
	Users []int `json:"u,omitzero"`
}

// Where two types have the same fields, a conversion is enough. It stops compiling if one of the types changes.

func siteToWire(s *Site) wireSite                     { return wireSite(*s) }
func siteFromWire(w *wireSite) Site                   { return Site(*w) }
func allocationToWire(a *Allocation) wireAllocation   { return wireAllocation(*a) }
func allocationFromWire(w *wireAllocation) Allocation { return Allocation(*w) }

func strandToWire(s *Strand) wireStrand {
	w := wireStrand{Cost: int64(s.Cost), Site: s.Site, Fate: s.Fate, Waits: s.Waits, Until: s.Until, Guessed: s.Guessed, Depth: s.Depth, Items: s.Items}
	w.After = convertAll(s.After, func(e Edge) wireEdge { return wireEdge{From: e.From, Kind: e.Kind, Lead: int64(e.Lead)} })
	if sum := s.Summary; sum != nil {
		w.Summary = &wireSummary{Strands: sum.Strands, Span: int64(sum.Span), Serial: int64(sum.Serial)}
		w.Summary.Shares = convertAll(sum.Shares, shareToWire)
	}
	return w
}

func strandFromWire(w *wireStrand) Strand {
	s := Strand{Cost: time.Duration(w.Cost), Site: w.Site, Fate: w.Fate, Waits: w.Waits, Until: w.Until, Guessed: w.Guessed, Depth: w.Depth, Items: w.Items}
	s.After = convertAll(w.After, func(e wireEdge) Edge { return Edge{From: e.From, Kind: e.Kind, Lead: time.Duration(e.Lead)} })
	if sum := w.Summary; sum != nil {
		s.Summary = &Summary{Strands: sum.Strands, Span: time.Duration(sum.Span), Serial: time.Duration(sum.Serial)}
		s.Summary.Shares = convertAll(sum.Shares, shareFromWire)
	}
	return s
}

func shareToWire(s Share) wireShare {
	return wireShare{
		Site: s.Site, Work: int64(s.Work), Span: int64(s.Span),
		Kept: int64(s.Kept), Wasted: int64(s.Wasted), Waiting: int64(s.Waiting),
	}
}

func shareFromWire(w wireShare) Share {
	return Share{Site: w.Site, Times: Times{
		Work: time.Duration(w.Work), Span: time.Duration(w.Span),
		Kept: time.Duration(w.Kept), Wasted: time.Duration(w.Wasted), Waiting: time.Duration(w.Waiting),
	}}
}

func convertAll[From, To any](from []From, convert func(From) To) []To {
	if len(from) == 0 {
		return nil
	}
	to := make([]To, len(from))
	for i := range from {
		to[i] = convert(from[i])
	}
	return to
}
