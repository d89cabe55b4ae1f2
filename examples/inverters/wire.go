package main

import (
	"sync/atomic"

	"github.com/tarai/tarai/examples/prove/given"
)

// A table is a function of the three inputs: bit n is its value where they spell n.
type table uint8

var inputs = [...]table{0b00001111, 0b00110011, 0b01010101}

type gate string

const (
	and gate = "AND"
	or  gate = "OR"
	not gate = "NOT"
)

// A wire is a clause of the search: a table, the inversions that it depends on, and the gate that drives it.
type wire struct {
	given.Entry
	table    table
	after    *inversions
	gate     gate // none for an input
	operands [2]*wire
	gates    int // its weight: those behind it, counting a shared one for each use
}

// An inversions is a list of the tables that have been through NOT gates, as a node in the tree of all such lists.
// A wire may be used under its own list and any that extends it, so two can meet if one's list starts the other's.
//
// Only the loop's writer changes a node. It fills in what it adds before the atomic store that shows it to readers.
type inversions struct {
	shorter *inversions // without the last; nil for the empty list
	length  int

	longer given.Log[*inversions]
	kept   [256]atomic.Pointer[wire] // the wires with exactly this list, by table
	active given.Log[*wire]          // those that have been given
}

// find returns a wire for t that can be used under l, or nil.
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
