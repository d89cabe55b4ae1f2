package profile

import (
	"fmt"
	"path"
	"strings"
	"time"
)

// A Profile is a computation graph, and a heap graph on the same nodes. [Record] and
// [Read] make one. It is plain data, so it can be written by hand too; its methods
// expect one that passes [Profile.Check].
type Profile struct {
	Sites   []Site
	Strands []Strand // in serial order, so each comes after all that it depends on
	Heap    []Allocation
	// Shallow counts the values that were sized without following the pointers inside
	// them, because another task was running and might have been changing those.
	Shallow int64
}

// A Site is a line of the program that calls Tarai.
type Site struct {
	Call     string // what it calls, as in "plet.Args2"
	Function string // the caller, with its import path
	File     string
	Line     int

	Calls           int64 // how often it forked
	Kept, Discarded int64 // how often its speculation was needed, and was not

	// Elided counts its forks, or items of its loops, that ran as plain calls inside a summary.
	// If there are any, the counts above and its work and span are estimates.
	Elided int64
	// Overrun is the time that those summaries took beyond what dense forks would. It counts as serial.
	Overrun time.Duration
	Sharing Sharing
	// Unelided is set if dense forks there were recorded one by one because they allocate, which overstates their work.
	Unelided bool
}

// Sharing is evidence that what an operand does depends on those that ran before it, as with a bound or
// a memo table. Run in parallel, such operands do other work than was recorded.
type Sharing uint8

// The kinds of evidence, from the weakest.
const (
	NoSharing      Sharing = iota
	SharedVariable         // its operands can reach a concurrent table, or a variable that some of them changed and some did not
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
	Site  int    // the call that forked the function of which it is part
	After []Edge // what must end before it can start
	Fate  Fate
	Waits bool // it takes time but no worker, as in sched.Blocking

	// Until is the strand whose end aborts it, if it is Wasted. If it begins a speculative operand that is
	// Kept, Until is the last strand of the operand before, whose outcome shows that this one is needed.
	Until   int
	Guessed bool // it is Wasted and was not seen to end, so its Cost is that of the work it could run beside

	Summary *Summary // nil unless it stands for several strands

	Depth int // how many forks and futures enclose it
	Items int // if it is the Wasted rest of a loop, how many operands like the last that has
}

// A Fate says whether a strand was speculative, and what came of that.
type Fate uint8

// The fates.
const (
	Needed Fate = iota
	Kept        // it may start before it is known to be needed, and was needed
	Wasted      // it may start, but the serial program does not use it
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

// A Summary describes neighbouring strands that were merged into one, or whose forks were
// elided. The Cost of its strand is their work.
type Summary struct {
	Strands int64
	Span    time.Duration
	Serial  time.Duration // the part of Span in which only one of them can run
	Shares  []Share
}

// A Share is the time that goes to one site.
type Share struct {
	Site int
	Times
}

// Times is where time goes.
type Times struct {
	Work    time.Duration // what the serial program computes
	Span    time.Duration // the longest chain of work and waiting: the time on unlimited workers
	Kept    time.Duration // the part of Work that is speculative
	Wasted  time.Duration // what discarded speculation would run for, on unlimited workers
	Waiting time.Duration // what the serial program spends in strands that only wait
}

func (t *Times) add(u Times) {
	t.Work += u.Work
	t.Span += u.Span
	t.Kept += u.Kept
	t.Wasted += u.Wasted
	t.Waiting += u.Waiting
}

// An Allocation is memory that is in use from the start of the strand that allocates
// it, for as long as a strand that can use it has not ended.
type Allocation struct {
	Bytes int64
	Site  int   // the call through which it passed first
	By    int   // the strand that allocates it
	Users []int // later strands that can use it; those that come before one of them are left out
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
