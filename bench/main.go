// Command bench measures Tarai beside plain Go and its peers, and prints the tables of docs/performance.md as
// Markdown. docs/dev/benchmarks.md says how to use it. From the root of the repository:
//
//	go run -C bench .
//
// # Concepts
//
// A workload (workload.go) is a problem, such as fib, and a variant is one way to solve it in Go. Most files of
// this package hold one family of workloads. The native peers (native.go) solve the same problems in Rust, C++
// and Java.
//
// A contender is a variant or a native peer on a given number of processors. Each contender runs in a process of
// its own (process.go and contender.go), so that none changes how often another's garbage collector runs.
//
// In a round (rounds.go), each contender takes one short turn. A ratio of two contenders is the median of the
// rounds' ratios, so it holds on a machine whose speed drifts. Every answer is checked against that of the
// workload's first variant, which is usually plain Go.
//
// The report starts with a comparison of all the peers (compare.go). The other tables (report.go) are made of
// experiments, each of which measures a few contenders and returns rows. A simulation (simulation.go) is an
// experiment that runs on more cores than the machine has, in simulated time.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"slices"
	"time"
)

// bench holds the settings of one run.
type bench struct {
	rounds    int           // -rounds
	turn      time.Duration // -turn
	tiny      bool          // -tiny
	instances bool          // -instances
	seed      uint64        // -seed
	procs     int           // GOMAXPROCS
	natives   []native      // the native peers that were built
	log       io.Writer     // for progress
}

func main() {
	var err error
	if os.Getenv(contenderVar) != "" {
		err = serveTurns(os.Args[1:], os.Stdin, os.Stdout)
	} else {
		err = run(os.Args[1:], os.Stdout, os.Stderr)
	}
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(args []string, out, log io.Writer) error {
	b := &bench{procs: runtime.GOMAXPROCS(0), log: log}
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(log)
	flags.IntVar(&b.rounds, "rounds", 7, "rounds for each comparison with the peers; most other experiments get three times as many")
	flags.DurationVar(&b.turn, "turn", 15*time.Millisecond, "least time for which a contender repeats its work in a round")
	flags.BoolVar(&b.tiny, "tiny", false, "use tiny sizes: checks the answers, and the times mean nothing")
	flags.BoolVar(&b.instances, "instances", false, "print a row for each instance of a search, under the total")
	flags.Uint64Var(&b.seed, "seed", 0, "the first seed to try for the formulas of DPLL and the maps of the simulated salesman")
	match := flags.String("match", "", "run only the experiments whose names match this `regexp`")
	list := flags.Bool("list", false, "print the names that -match chooses from")
	useNatives := flags.Bool("native", true, "run Rayon, oneTBB and ForkJoinPool too")
	chart := flags.String("chart", "", "write an SVG chart of the cost of a fork to this `file`")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	if b.rounds < 1 {
		return errors.New("-rounds must be at least 1")
	}
	re, err := regexp.Compile(*match)
	if err != nil {
		return fmt.Errorf("-match: %w", err)
	}
	loads, selected := selectByName(re)
	switch {
	case len(loads)+len(selected) == 0:
		return fmt.Errorf("nothing matches %q: see -list", *match)
	case *chart != "" && !slices.Contains(loads, fibLoad):
		return errors.New("-chart needs peers/fib, which -match leaves out")
	case *list:
		_, err = io.WriteString(out, names(loads, selected))
		return err
	}

	if *useNatives {
		if b.natives, err = buildNatives(log); err != nil {
			return err
		}
	}
	if _, err = io.WriteString(out, b.heading()); err != nil {
		return err
	}
	compared, err := b.compareWithPeers(loads)
	if err != nil {
		return err
	}
	if _, err = io.WriteString(out, b.peerTables(compared)); err != nil {
		return err
	}
	for _, t := range selected {
		markdown, err := t.measure(b)
		if err != nil {
			return err
		}
		if _, err = io.WriteString(out, markdown); err != nil {
			return err
		}
	}
	if *chart == "" {
		return nil
	}
	return os.WriteFile(*chart, []byte(drawChart(b.forkCosts(compared))), 0o644)
}

// selectByName returns the peerLoads whose names match, and the tables with only the experiments that match.
func selectByName(re *regexp.Regexp) (loads []*workload, selected []table) {
	loads = slices.DeleteFunc(slices.Clone(peerLoads), func(w *workload) bool { return !re.MatchString(peersPrefix + w.name) })
	for _, t := range tables() {
		t.experiments = slices.DeleteFunc(t.experiments, func(e experiment) bool { return !re.MatchString(e.name) })
		if len(t.experiments) > 0 {
			selected = append(selected, t)
		}
	}
	return loads, selected
}

// names is the output of -list.
func names(loads []*workload, selected []table) (s string) {
	for _, w := range loads {
		s += peersPrefix + w.name + "\n"
	}
	for _, t := range selected {
		for _, e := range t.experiments {
			s += e.name + "\n"
		}
	}
	return s
}

// logf reports progress. A failure to write it is no reason to stop the run.
func logf(log io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintf(log, format+"\n", args...)
}
