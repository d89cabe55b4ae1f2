package main

import (
	"sync/atomic"

	"github.com/tarai/tarai/examples/prove/given"
)

// A table is the truth table of a function of the three inputs. Bit n is the function's value when the inputs
// are the binary digits of n, each negated.
type table uint8

var inputs = [...]table{0b00001111, 0b00110011, 0b01010101}

type gate string

const (
	and gate = "AND"
	or  gate = "OR"
	not gate = "NOT"
)

// A wire is a clause of the search. It has a truth table, the inversions that it depends on, and the gate that
// drives it.
type wire struct {
	given.Entry
	table    table
	after    *inversions
	gate     gate // empty for an input
	operands [2]*wire
	gates    int // the wire's weight: the gates that it depends on, with a shared gate counted once for each use
}

// An inversions is a list of the tables that have been through NOT gates, stored as a node in the tree of all
// such lists. A wire may be used under its own list, and under any list that extends its own. So a gate can join
// two wires if the list of one is a prefix of the list of the other.
//
// Only the loop's writer changes a node. It initializes what it adds before the atomic store that makes it
// visible to readers.
type inversions struct {
	shorter *inversions // the list without its last element; nil for the empty list
	length  int

	longer given.Log[*inversions]    // the lists that are one element longer
	kept   [256]atomic.Pointer[wire] // the wires with exactly this list, indexed by table
	active given.Log[*wire]          // the wires in kept that have been given
}

// find returns a wire with table t that can be used under l, or nil.
func (l *inversions) find(t table) (found *wire) {
	for ; l != nil; l = l.shorter {
		if w := l.kept[t].Load(); w != nil {
			found = w
		}
	}
	return found
}

// eachExtension calls visit on every longer list that starts with l.
func (l *inversions) eachExtension(visit func(*inversions)) {
	for _, longer := range l.longer.All() {
		visit(longer)
		longer.eachExtension(visit)
	}
}
