// Dpll decides whether a formula in the DIMACS CNF format is satisfiable, or counts its models. It is a plain
// DPLL solver, with no clause learning, and is meant for small formulas.
//
//	go run ./examples/dpll examples/dpll/testdata/queens8.cnf
//
// At any number of workers it prints the model that the serial search finds, unless -any is given. The output
// and the exit status follow the SAT competition: 10 if the formula is satisfiable, 20 if it is not, and 1 for
// an error.
//
// This file handles flags and output. The parallel searches are in sat/search.go and sat/count.go.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/big"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/tarai/tarai/examples/dpll/sat"
	"github.com/tarai/tarai/sched"
)

const statusSatisfiable, statusUnsatisfiable = 10, 20

func main() {
	status, err := run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "dpll:", err)
		status = 1
	}
	os.Exit(status)
}

type options struct {
	anyModel, count, serial bool
	workers                 int
	file                    string
}

func run(ctx context.Context, args []string, in io.Reader, out, log io.Writer) (status int, _ error) {
	o, err := parseFlags(args, log)
	if err != nil {
		return 0, err
	}
	f, err := read(o.file, in)
	if err != nil {
		return 0, err
	}
	var limit []sched.Option
	if o.workers > 0 {
		limit = append(limit, sched.Workers(o.workers))
	}
	a, err := sched.Run(ctx, func(ctx context.Context) (answer, error) { return solve(ctx, sat.NewSolver(f, nil), o) }, limit...)
	if err != nil {
		return 0, err
	}
	return a.print(out, f.Variables())
}

func parseFlags(args []string, log io.Writer) (o options, _ error) {
	flags := flag.NewFlagSet("dpll", flag.ContinueOnError)
	flags.SetOutput(log)
	flags.BoolVar(&o.anyModel, "any", false, "print whichever model is found first, and not the leftmost")
	flags.BoolVar(&o.count, "count", false, "count the models")
	flags.BoolVar(&o.serial, "serial", false, "search by plain recursion, without Tarai")
	flags.IntVar(&o.workers, "workers", 0, "use `n` workers (default one for each processor)")
	flags.Usage = func() {
		_, _ = fmt.Fprintf(log, "usage: dpll [flags] FILE\nThis is a plain DPLL, with no clause learning, and is meant for small formulas.\n"+
			"FILE is in the DIMACS CNF format, and - is standard input. It may have %d variables, %d clauses and %d literals.\n",
			sat.MaxVariables, sat.MaxClauses, sat.MaxLiterals)
		flags.PrintDefaults()
	}
	switch err := flags.Parse(args); {
	case err != nil:
		return o, err
	case flags.NArg() != 1:
		flags.Usage()
		return o, errors.New("want one file, after the flags")
	case o.anyModel && o.count:
		return o, errors.New("give only one of -any and -count")
	case o.workers < 0:
		return o, errors.New("-workers must not be negative")
	case o.serial && o.workers > 1:
		return o, errors.New("give only one of -serial and -workers")
	}
	o.file = flags.Arg(0)
	return o, nil
}

// read parses the named file, or standard input if the name is "-".
func read(name string, stdin io.Reader) (*sat.Formula, error) {
	in := stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		in = file
	}
	f, err := sat.ReadDIMACS(in)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return f, nil
}

// An answer is the result of a search. It has a count with -count, and otherwise a model if there is one.
type answer struct {
	satisfiable bool
	model       sat.Model
	count       *big.Int
}

// solve runs the search that the flags select.
func solve(ctx context.Context, s *sat.Solver, o options) (a answer, err error) {
	switch {
	case o.count && o.serial:
		a.count = s.CountSerial()
	case o.count:
		a.count, err = s.Count(ctx)
	case o.serial:
		a.model, a.satisfiable = s.Serial()
	case o.anyModel:
		a.model, a.satisfiable, err = s.Any(ctx)
	default:
		a.model, a.satisfiable, err = s.Leftmost(ctx)
	}
	if a.count != nil {
		a.satisfiable = a.count.Sign() > 0
	}
	return a, err
}

// print writes the answer in the competition's format, and returns the exit status.
func (a answer) print(out io.Writer, variables int) (status int, _ error) {
	status, text := statusUnsatisfiable, "s UNSATISFIABLE\n"
	if a.satisfiable {
		status, text = statusSatisfiable, "s SATISFIABLE\n"
	}
	if a.count != nil {
		text += fmt.Sprintln("c s exact arb int", a.count) // as in the model counting competition
	} else if a.satisfiable {
		text += valueLines(a.model, variables)
	}
	_, err := io.WriteString(out, text)
	return status, err
}

// valueLines formats a model as "v" lines, which list every variable and end with 0. Variables that the model
// leaves unassigned are printed as false.
func valueLines(model sat.Model, variables int) string {
	const perLine = 8 // eight literals fit in 80 columns
	numbers := make([]int, variables+1)
	for v := range variables {
		numbers[v] = -(v + 1)
	}
	for _, l := range model {
		numbers[l/2] = l.Number()
	}
	var text strings.Builder
	for line := range slices.Chunk(numbers, perLine) {
		text.WriteString("v")
		for _, n := range line {
			text.WriteString(" " + strconv.Itoa(n))
		}
		text.WriteString("\n")
	}
	return text.String()
}
