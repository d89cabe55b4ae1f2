package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
)

const (
	bases      = "ACGT" // a base's complement is at the mirrored index
	readLength = 100
	// A fragment of the genome is read from both ends. Its length is within this range.
	minFragment, maxFragment = 250, 350
	// errorOdds is the number of bases that are read for each one that is misread. A quality of '?' says the same.
	errorOdds, quality = 1000, "?"
	// spacing is the distance between the positions at which samples may differ from the reference.
	spacing = 500
)

// coverages holds how many times the samples' genomes are read, in turn. They are uneven, as real samples are.
var coverages = []int{40, 50, 40, 80, 40, 200}

// A variant is a base in which one or both of a sample's two copies of the genome differ from the reference.
type variant struct {
	sample   string
	position int // from zero
	base     byte
	copies   int
}

// simulate writes the folder data, which must not exist: a random reference, each sample's reads, and the table
// planted.tsv of the variants that the samples were given. The same arguments always give the same files.
func simulate(length, samples int) error {
	if length < 3*spacing || samples < 2 {
		return fmt.Errorf("it takes at least %d bases and 2 samples", 3*spacing)
	} else if err := os.Mkdir("data", 0o777); err != nil {
		return err
	} else if err := os.Mkdir("data/reads", 0o777); err != nil {
		return err
	}
	random, genome := rand.New(rand.NewPCG(1, 0)), make([]byte, length)
	for i := range genome {
		genome[i] = bases[random.IntN(len(bases))]
	}
	var planted []variant
	for i := range samples {
		sample := fmt.Sprint("s", i+1)
		variants := chooseVariants(random, genome, sample)
		reads := sequence(random, withVariants(genome, variants), coverages[i%len(coverages)])
		if err := os.WriteFile("data/reads/"+sample+".fq", reads, 0o666); err != nil {
			return err
		}
		planted = append(planted, variants...)
	}
	return errors.Join(
		os.WriteFile(referencePath, fmt.Appendf(nil, ">genome\n%s\n", genome), 0o666),
		os.WriteFile("data/planted.tsv", tabulate(genome, planted), 0o666))
}

// shift returns the base that is n further on in bases.
func shift(base byte, n int) byte { return bases[(strings.IndexByte(bases, base)+n)%len(bases)] }

// chooseVariants leaves out the ends of the genome, which few reads cover.
func chooseVariants(random *rand.Rand, genome []byte, sample string) (variants []variant) {
	for position := spacing; position <= len(genome)-spacing; position += spacing {
		if copies := random.IntN(3); copies > 0 {
			variants = append(variants, variant{sample, position, shift(genome[position], 2), copies})
		}
	}
	return variants
}

// withVariants returns a sample's two copies of the genome.
func withVariants(genome []byte, variants []variant) [2][]byte {
	copies := [2][]byte{slices.Clone(genome), slices.Clone(genome)}
	for _, v := range variants {
		for i := range v.copies {
			copies[i][v.position] = v.base
		}
	}
	return copies
}

// sequence returns pairs of reads from random fragments, interleaved in FASTQ format.
func sequence(random *rand.Rand, copies [2][]byte, coverage int) []byte {
	var fastq bytes.Buffer
	qualities := strings.Repeat(quality, readLength)
	for pair := range len(copies[0]) / (2 * readLength) * coverage {
		genome, length := copies[pair%2], minFragment+random.IntN(maxFragment-minFragment+1)
		fragment := genome[random.IntN(len(genome)-length+1):][:length]
		for _, read := range [][]byte{slices.Clone(fragment[:readLength]), reverseComplement(fragment[length-readLength:])} {
			for i := range read {
				if random.IntN(errorOdds) == 0 {
					read[i] = shift(read[i], 1+random.IntN(len(bases)-1))
				}
			}
			fmt.Fprintf(&fastq, "@pair%d\n%s\n+\n%s\n", pair, read, qualities)
		}
	}
	return fastq.Bytes()
}

func reverseComplement(strand []byte) (other []byte) {
	for _, base := range slices.Backward(strand) {
		other = append(other, bases[len(bases)-1-strings.IndexByte(bases, base)])
	}
	return other
}

// tabulate lists variants in the form and order of results/variants.tsv.
func tabulate(genome []byte, variants []variant) (table []byte) {
	slices.SortFunc(variants, func(a, b variant) int {
		return cmp.Or(cmp.Compare(a.position, b.position), cmp.Compare(a.sample, b.sample))
	})
	for _, v := range variants {
		table = fmt.Appendf(table, "%s\t%d\t%c\t%c\t%d/1\n", v.sample, v.position+1, genome[v.position], v.base, v.copies-1)
	}
	return table
}
