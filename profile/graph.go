package profile

import (
	"fmt"
	"path"
	"strings"
	"time"
)

// A Profile is a program's computation graph, with the memory that its strands use. [Record] and [Read] make
// one. It is plain data, so it can be written by hand too. Its methods expect a profile that passes
// [Profile.Check].
type Profile struct {
	Sites   []Site
	Strands []Strand // in serial order, so each comes after all the strands that it depends on
	Heap    []Allocation
	// Shallow counts the values that were sized without following the pointers inside them, because another
	// task was running and might have been changing the pointers.
	Shallow int64
}

// A Site is a call site: a line of the program that calls Tarai.
type Site struct {
	Call     string // the function that is called, as in "plet.Args2"
	Function string // the caller, with its import path
	File     string
	Line     int

	Calls           int64 // how often it forked
	Kept, Discarded int64 // how often its speculative work was needed, and how often it was not

	// Elided counts the site's forks, or items of its loops, that ran as plain calls inside a summary. If there
	// are any, the counts above and the site's work and span are estimates.
	Elided int64
	// Overrun is the time that those summaries took beyond what fine-grained forks would take. It counts as
	// serial.
	Overrun time.Duration
	// Sharing is the strongest evidence that the site's operands depend on each other.
	Sharing Sharing
	// Unelided is set if fine-grained forks at the site were recorded one by one because they allocate. Their
	// work is then overstated.
	Unelided bool
}

// Sharing is evidence that an operand's work depends on the operands that ran before it, as with a shared bound
// or a memo table. In a parallel run, such operands do different work from what was recorded.
type Sharing uint8

// The kinds of evidence, from the weakest.
const (
	NoSharing      Sharing = iota
	SharedVariable         // the operands can reach a concurrent table, or a variable that only some of them changed
	SharedResults          // an operand forked, and a later one with the same function and argument did not
)

// String returns a short name, as in "plet.Args2 in main.fib (fib.go:12)".
func (s Site) String() string {
	function, _, _ := strings.Cut(s.Function, "[")
	return fmt.Sprintf("%s in %s (%s:%d)", s.Call, path.Base(function), path.Base(s.File), s.Line)
}

// A Strand is a stretch of serial work, with no fork, join or read inside it.
type Strand struct {
	Cost  time.Duration
	Site  int    // the index in Profile.Sites of the call that forked the strand's function
	After []Edge // the strands that must end before this one can start
	Fate  Fate
	Waits bool // the strand takes time but no worker, as in sched.Blocking

	// Until is the index of another strand. A Wasted strand is aborted when that strand ends. For the first
	// strand of a Kept speculative operand, Until is the last strand of the previous operand, whose result
	// shows that this operand is needed.
	Until int
	// Guessed is set for a Wasted strand that was not seen to end. Its Cost is then that of the work beside
	// which it could have run.
	Guessed bool

	Summary *Summary // nil unless the strand stands for several

	Depth int // how many forks and futures enclose the strand
	Items int // for the Wasted rest of a loop, how many operands it has, each like the last one that ran
}

// A Fate says whether a strand was speculative, and if so whether it was needed.
type Fate uint8

// The fates.
const (
	Needed Fate = iota // the strand is not speculative
	Kept               // it may start before it is known to be needed, and was needed
	Wasted             // it may start, but the serial program does not use it
)

// An Edge is a strand's dependence on an earlier one.
type Edge struct {
	From int
	Kind EdgeKind
	Lead time.Duration // if From is a summary, how long before its end the edge leaves it
}

// An EdgeKind says why one strand follows another.
type EdgeKind uint8

// The kinds of edge.
const (
	NextEdge EdgeKind = iota // from the last strand of the same function
	ForkEdge                 // to the start of an operand or a future
	JoinEdge                 // from the end of an operand
	ReadEdge                 // from the end of a future, or the completion of a promise
)

// A Summary describes a strand that stands for several: neighbouring strands that were merged, or strands whose
// forks were elided. The Cost of the strand is their total work.
type Summary struct {
	Strands int64         // how many strands it stands for
	Span    time.Duration // their time on unlimited workers
	Serial  time.Duration // the part of Span in which only one of them can run
	Shares  []Share       // their times by call site
}

// A Share is the part of a summary's times that belongs to one call site.
type Share struct {
	Site int
	Times
}

// Times are the measures of a program, or of a part of one.
type Times struct {
	Work    time.Duration // the computing time of the serial program
	Span    time.Duration // the longest chain of work and waiting: the time on unlimited workers
	Kept    time.Duration // the part of Work that is speculative
	Wasted  time.Duration // how long discarded speculative work would run, on unlimited workers
	Waiting time.Duration // the time that the serial program spends in strands that only wait
}

func (t *Times) add(u Times) {
	t.Work += u.Work
	t.Span += u.Span
	t.Kept += u.Kept
	t.Wasted += u.Wasted
	t.Waiting += u.Waiting
}

// An Allocation is a piece of memory. It is in use from the start of the strand that allocates it, until every
// strand that can use it has ended.
type Allocation struct {
	Bytes int64
	Site  int   // the call site through which it first passed
	By    int   // the strand that allocates it
	Users []int // later strands that can use it; a strand that one of these depends on need not be listed
}

// span returns how long s takes on unlimited workers.
func (s *Strand) span() time.Duration {
	if s.Summary != nil {
		return s.Summary.Span
	}
	return s.Cost
}

// count returns how many strands s stands for.
func (s *Strand) count() int64 {
	if s.Summary != nil {
		return s.Summary.Strands
	}
	return 1
}
