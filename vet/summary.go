package vet

import (
	"go/types"
)

// A summary is the fact that tells other packages what a function does with contexts.
type summary struct {
	OnlyReadsValues bool   // it only reads values from the context that it is given
	UsesInstead     string // describes the context that it uses while it ignores its own, if there is one
}

func (*summary) AFact() {}

func (s *summary) String() string {
	if s.UsesInstead != "" {
		return "uses " + s.UsesInstead
	}
	return "reads values"
}

func (c *checker) exportSummaries() {
	for fn, at := range c.declarations {
		if !fn.Exported() {
			continue
		}
		s := summary{OnlyReadsValues: c.onlyReadsValues(fn)}
		if takesContext(fn.Type()) {
			// A function that uses both contexts may have its reasons, which a caller in another package cannot judge.
			if o := c.newOperand(at); !o.usesOwn {
				if wrong := o.wrongContexts(); len(wrong) > 0 {
					s.UsesInstead = o.describe(wrong[0])
				}
			}
		}
		if s != (summary{}) {
			c.ExportObjectFact(fn, &s)
		}
	}
}

// importedSummary returns the summary of a function of another package. It is zero if there is nothing to tell.
func (c *checker) importedSummary(fn *types.Func) (s summary) {
	c.ImportObjectFact(fn, &s)
	return s
}

// onlyReadsValues reports whether fn reads values from its context, and has no other use for it.
func (c *checker) onlyReadsValues(fn *types.Func) bool {
	at, isHere := c.declarations[fn]
	if !isHere {
		return c.importedSummary(fn).OnlyReadsValues
	}
	if reads, known := c.valueReaders[fn]; known {
		return reads
	}
	c.valueReaders[fn] = false // the answer for a recursive call
	declared, _ := c.functionAround(at)
	strongest := unused
	for parameter := range declared.signature.Params().Variables() {
		if isContext(parameter.Type()) {
			strongest = max(strongest, c.newTracker(declared).useOfVariable(parameter, declared.header))
		}
	}
	c.valueReaders[fn] = strongest == read
	return strongest == read
}
