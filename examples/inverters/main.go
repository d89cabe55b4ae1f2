// Inverters solves the two-inverter puzzle: build a circuit whose three outputs negate its three inputs, from
// any number of AND and OR gates but only two NOT gates. It shows how to use the prover's given-clause loop,
// package given, for another problem. Wires play the part of clauses, and gates the part of inference rules.
//
// Usage:
//
//	inverters [-workers N]
//
// It prints a circuit, and the circuit's outputs for all eight inputs. With several workers, the circuit may
// vary from run to run.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/tarai/tarai/sched"
)

const allowedNots = 2

func main() {
	log.SetFlags(0)
	workers := flag.Int("workers", runtime.GOMAXPROCS(0), "search with `N` workers")
	flag.Parse()
	if flag.NArg() > 0 || *workers < 1 {
		log.Print("usage: inverters [-workers N], where N is at least 1")
		os.Exit(2)
	}
	began := time.Now()
	report, err := sched.Run(context.Background(), solve, sched.Workers(*workers))
	if err == nil {
		_, err = fmt.Printf("%stime: %.3f s, workers: %d\n", report, time.Since(began).Seconds(), *workers)
	}
	if err != nil {
		log.Fatal("inverters: ", err)
	}
}

// solve finds a circuit, verifies it, and returns the text to print.
func solve(ctx context.Context) (report string, err error) {
	outputs, counts, err := search(ctx, allowedNots)
	if err != nil {
		return "", err
	} else if outputs == nil {
		return "", errors.New("the search found no circuit")
	}
	circuit := netlist(outputs)
	behaviour, err := verify(circuit, allowedNots)
	if err != nil {
		return "", fmt.Errorf("the circuit that was found is wrong: %w", err)
	}
	return fmt.Sprintf("%s\n%s\nVerified on all 8 inputs, with %d NOT gates.\ngates: %d, generated: %d, kept: %d, given: %d, subsumed: %d\n",
		circuit, behaviour, strings.Count(circuit, string(not)), strings.Count(circuit, "\n"),
		counts.Generated, counts.Kept, counts.Given, counts.Subsumed+counts.BackSubsumed), nil
}
