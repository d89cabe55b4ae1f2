// Command bench times Tarai beside its peers and prints the results as Markdown.
// From the root of the repository:
//
//	go run -C bench .
//
// Every contender is a process of its own, so that none changes how often another's
// collector runs. The contenders of a workload take short turns, round after round,
// and a ratio is the median of the rounds' ratios, so that it holds on a machine whose
// speed drifts. Every answer is checked against that of plain Go.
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
	rounds  int
	turn    time.Duration
	tiny    bool
	seed    uint64
	procs   int
	natives []native // those that were built
	log     io.Writer
}

func main() {
	var err error
	if os.Getenv(serveVar) != "" {
		err = serve(os.Args[1:], os.Stdin, os.Stdout)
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
	flags.IntVar(&b.rounds, "rounds", 7, "rounds for each workload; most targets get three times as many")
	flags.DurationVar(&b.turn, "turn", 15*time.Millisecond, "least time for which a contender repeats its work in a round")
	flags.BoolVar(&b.tiny, "tiny", false, "use tiny sizes: checks the answers, and the times mean nothing")
	flags.Uint64Var(&b.seed, "seed", 0, "the first seed to try for the formulas of DPLL")
	match := flags.String("match", "", "run only what has a name that matches this `regexp`")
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
	loads := slices.DeleteFunc(slices.Clone(compared), func(w *workload) bool { return !re.MatchString(w.name) })
	goals := slices.DeleteFunc(targets(), func(t target) bool { return !re.MatchString(t.name) })
	switch {
	case len(loads)+len(goals) == 0:
		return fmt.Errorf("nothing matches %q: see -list", *match)
	case *chart != "" && !slices.Contains(loads, fibLoad):
		return errors.New("-chart needs the workload fib, which -match leaves out")
	case *list:
		_, err = io.WriteString(out, names(loads, goals))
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
	comparisons, err := b.compare(loads)
	if err != nil {
		return err
	}
	if _, err = io.WriteString(out, b.comparisonTables(comparisons)); err != nil {
		return err
	}
	lines, err := b.measure(goals)
	if err != nil {
		return err
	}
	if _, err = io.WriteString(out, targetTables(lines)); err != nil || *chart == "" {
		return err
	}
	return os.WriteFile(*chart, []byte(drawChart(b.forkCosts(comparisons))), 0o644)
}

func names(loads []*workload, goals []target) (s string) {
	for _, w := range loads {
		s += w.name + "\n"
	}
	for _, t := range goals {
		s += t.name + "\n"
	}
	return s
}

// note reports progress, which is not worth failing for.
func note(log io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintf(log, format+"\n", args...)
}
