package vet_test

import (
	"golang.org/x/tools/go/analysis/multichecker"
	"golang.org/x/tools/go/analysis/passes/lostcancel"

	"github.com/tarai/tarai/vet"
)

// This is the main function of a checker of your own, which also works with go vet -vettool.
func Example() {
	multichecker.Main(vet.Analyzer, lostcancel.Analyzer)
}
