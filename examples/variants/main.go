// Variants is a workflow that finds the genetic variants of some samples, with bwa, samtools and bcftools.
//
//	variants -simulate [-length BASES] [-samples N]   # make up the folder data
//	variants [flags]                                  # find its variants
//	diff data/planted.tsv results/variants.tsv        # they are the ones that were planted
//
// It reads data/reference.fa, and a file data/reads/SAMPLE.fq of interleaved pairs of reads for each sample. It
// writes each sample's alignments and variants in the folder results, and then a table of all the variants. If you
// interrupt it, or add a sample, the next run does only the work that is missing.
//
// It takes the usual flags of a flow, such as -j, -dry-run and -timeline. With -slurm, the apps run on Slurm's nodes.
//
// The recipes index.json and sample.json, beside this file, find each sample's variants in the same way:
//
//	tarai run index.json data/reference.fa
//	tarai run sample.json s1 s2 s3
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/flow/slurm"
)

func main() {
	simulating := flag.Bool("simulate", false, "write made-up data, and run nothing")
	length := flag.Int("length", 50_000, "with -simulate, the number of `bases` in the reference")
	samples := flag.Int("samples", 6, "with -simulate, the `number` of samples")
	onSlurm := flag.Bool("slurm", false, "run the apps on Slurm's nodes; tarai must be in $PATH")
	listen := flag.String("slurm-listen", "", "with -slurm, the `HOST:PORT` at which the nodes reach this machine")
	usual := flow.Flags(flag.CommandLine)
	if flag.Parse(); flag.NArg() != 0 {
		flag.Usage()
		os.Exit(2)
	}
	var err error
	if *simulating {
		err = simulate(*length, *samples)
	} else {
		err = run(*onSlurm, slurm.Config{Listen: *listen, Dir: flag.Lookup("dir").Value.String()}, usual)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "variants:", err)
		os.Exit(1)
	}
}

func run(onSlurm bool, config slurm.Config, opts ...flow.Option) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if onSlurm {
		c, failure := slurm.Open(ctx, config)
		if failure != nil {
			return failure
		}
		defer func() { err = errors.Join(err, c.Close()) }()
		opts = append(opts, flow.On(c.Pool()))
	}
	return flow.Run(ctx, findVariants, opts...)
}
