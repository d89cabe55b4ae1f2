// Survey runs the prover over a folder of problems whose answers are known.
//
// Usage:
//
//	survey [-engine NAME] [-workers N] [-timeout 10s] [-match REGEXP] [-speedup RUNS] FOLDER
//
// FOLDER holds expected.tsv: a heading, then a line for each problem with its path and its SZS status, separated by a
// tab, a comma or a semicolon. Includes are looked for beside a problem, then under FOLDER. The exit code is 1 if any
// answer is wrong, or any problem cannot be read.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"regexp"
	"runtime"
	"time"

	"github.com/tarai/tarai/examples/prove/prover"
)

func main() {
	log.SetFlags(0)
	s := survey{match: regexp.MustCompile(""), out: log.New(os.Stdout, "", 0)}
	flag.TextVar(&s.opts.Engine, "engine", prover.Auto, "the `name` of the search: auto, tableau, roo or sld")
	flag.IntVar(&s.opts.Workers, "workers", runtime.GOMAXPROCS(0), "search with `N` workers")
	flag.DurationVar(&s.opts.Timeout, "timeout", 10*time.Second, "the limit for each problem")
	flag.TextVar(s.match, "match", s.match, "try only the problems whose path matches this `regexp`")
	flag.IntVar(&s.timedRuns, "speedup", 0, "also time each settled problem this many `times` on one worker and on N")
	flag.Parse()
	if flag.NArg() != 1 || s.opts.Workers < 1 || s.opts.Timeout < 0 || s.timedRuns < 0 {
		log.Print("usage: survey [flags] FOLDER, where FOLDER holds expected.tsv, N is at least 1 and no flag is negative")
		flag.PrintDefaults()
		os.Exit(2)
	}
	s.opts.Library = flag.Arg(0)
	if err := s.run(context.Background()); err != nil {
		log.Fatal("survey: ", err)
	}
}
