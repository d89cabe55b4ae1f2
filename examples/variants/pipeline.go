package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tarai/tarai/flow"
)

// referencePath is also the reference's name in the apps' folders, because bcftools records it in what it writes.
const referencePath = "data/reference.fa"

// A reference is a genome, with the indexes that the tools need.
type reference struct{ fasta, fastaIndex, bwaIndex *flow.File }

// findVariants starts every app of the workflow. Each one runs when its inputs have been made.
func findVariants(ctx context.Context) error {
	if _, err := os.Stat(referencePath); err != nil {
		return fmt.Errorf("%w; -simulate makes up some data", err)
	}
	samples, err := flow.Glob(ctx, "data/reads/*.fq").All(ctx)
	if err != nil {
		return err
	} else if len(samples) < 2 {
		return errors.New("data/reads needs two or more files named SAMPLE.fq")
	}
	ref := index(ctx, flow.Input(referencePath))
	calls := flow.Files{}
	merge := []string{"bcftools", "merge", "--no-version", "--missing-to-ref"}
	for _, file := range slices.Sorted(maps.Keys(samples)) {
		sample := strings.TrimSuffix(file, ".fq")
		alignments, name := align(ctx, ref, sample, samples[file]), "calls/"+sample+".vcf.gz"
		calls[name], calls[name+".csi"] = call(ctx, ref, sample, alignments)
		merge = append(merge, name)
	}

	merged := flow.Named("results/merged.vcf")
	flow.Start(ctx, flow.App{Name: "merge", Command: merge, In: calls, Stdout: merged})
	flow.Start(ctx, flow.App{
		Name:    "tabulate",
		Command: []string{"bcftools", "query", "--include", `GT="alt"`, "--format", `[%SAMPLE\t%POS\t%REF\t%ALT\t%GT\n]`},
		Stdin:   merged,
		Stdout:  flow.Named("results/variants.tsv"),
	})
	return nil
}

func index(ctx context.Context, fasta *flow.File) reference {
	ref := reference{fasta: fasta, fastaIndex: flow.Temp("fai"), bwaIndex: flow.TempFolder("bwa-index")}
	flow.Start(ctx, flow.App{
		Name:    "faidx",
		Command: []string{"samtools", "faidx", "ref.fa"},
		In:      flow.Files{"ref.fa": fasta},
		Out:     flow.Files{"ref.fa.fai": ref.fastaIndex},
	})
	// bwa's index is five files, which are of use only together.
	flow.Start(ctx, flow.App{
		Name:    "index",
		Command: []string{"bwa", "index", "-p", "index/ref", "ref.fa"},
		In:      flow.Files{"ref.fa": fasta},
		Out:     flow.Files{"index": ref.bwaIndex},
		Memory:  500 * flow.MiB,
	})
	return ref
}

// align returns a sample's reads, aligned to the reference and sorted by position.
func align(ctx context.Context, ref reference, sample string, reads *flow.File) *flow.File {
	unsorted, sorted := flow.Temp("sam"), flow.Named("results/samples/"+sample+".bam")
	flow.Start(ctx, flow.App{
		Name: "align " + sample,
		// With a fixed size of batch (-K), the alignments do not depend on the number of threads.
		Command:   []string{"bwa", "mem", "-t", flow.Cores, "-K", "10000000", "-p", "-R", `@RG\tID:` + sample + `\tSM:` + sample, "index/ref", "reads.fq"},
		In:        flow.Files{"index": ref.bwaIndex, "reads.fq": reads},
		Stdout:    unsorted,
		Cores:     2,
		Memory:    500 * flow.MiB,
		TimeLimit: 10 * time.Minute,
	})
	flow.Start(ctx, flow.App{
		Name:    "sort " + sample,
		Command: []string{"samtools", "sort", "-m", "200M", "-O", "bam"},
		Stdin:   unsorted,
		Stdout:  sorted,
		Memory:  300 * flow.MiB,
	})
	return sorted
}

// call returns the variants that a sample's alignments show, and their index.
func call(ctx context.Context, ref reference, sample string, alignments *flow.File) (variants, csi *flow.File) {
	likelihoods := flow.Temp("bcf")
	variants, csi = flow.Named("results/samples/"+sample+".vcf.gz"), flow.Temp("csi")
	flow.Start(ctx, flow.App{
		Name:    "pileup " + sample,
		Command: []string{"bcftools", "mpileup", "--no-version", "-Ou", "-f", referencePath, "sample.bam"},
		In:      flow.Files{referencePath: ref.fasta, referencePath + ".fai": ref.fastaIndex, "sample.bam": alignments},
		Stdout:  likelihoods,
		Memory:  200 * flow.MiB,
	})
	flow.Start(ctx, flow.App{
		Name:    "call " + sample,
		Command: []string{"bcftools", "call", "--no-version", "-mv", "-Oz"},
		Stdin:   likelihoods,
		Stdout:  variants,
	})
	flow.Start(ctx, flow.App{
		Name:    "csi " + sample,
		Command: []string{"bcftools", "index", "sample.vcf.gz"},
		In:      flow.Files{"sample.vcf.gz": variants},
		Out:     flow.Files{"sample.vcf.gz.csi": csi},
	})
	return variants, csi
}
