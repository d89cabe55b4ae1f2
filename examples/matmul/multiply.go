package main

import (
	"context"
	"runtime"

	"github.com/tarai/tarai/par"
)

// A block is a small square matrix, stored row by row. A matrix is made of blocks.
type (
	block  []float64
	matrix [][]block
)

// A product is the matrix product a·b, before it is computed.
type product struct {
	a, b matrix
	side int // the number of rows and columns in a block

	// These hooks are for measurement, and may be nil.
	afterTerm  func() // called after each term is computed
	beforeDrop func() // called at the end of each dot product, while its terms are still live
}

// newProduct returns the product of an outer×inner matrix of blocks and an inner×outer one.
func newProduct(outer, inner, side int) product {
	return product{a: newMatrix(outer, inner, side), b: newMatrix(inner, outer, side), side: side}
}

func newMatrix(rows, columns, side int) matrix {
	m := make(matrix, rows)
	for i := range m {
		for j := range columns {
			cells := make(block, side*side)
			for k := range cells {
				cells[k] = float64(i - j + k)
			}
			m[i] = append(m[i], cells)
		}
	}
	return m
}

// multiply computes the product naively, with three nested parallel loops. For n×n blocks, its work is O(n³) and
// its span (the longest chain of dependent steps) is O(log n). Each of the n² dot products builds a vector of n
// terms and then sums it. So the memory depends on the schedule, which decides how many of those vectors exist
// at once.
func (p product) multiply(ctx context.Context) (matrix, error) {
	columns, terms := indexes(len(p.b[0])), indexes(len(p.b))
	return par.Map(ctx, indexes(len(p.a)), func(ctx context.Context, i int) ([]block, error) {
		return par.Map(ctx, columns, func(ctx context.Context, j int) (block, error) {
			vector, err := par.Map(ctx, terms, func(_ context.Context, k int) (block, error) {
				defer call(p.afterTerm)
				return times(p.a[i][k], p.b[k][j], p.side), nil
			})
			if err != nil {
				return nil, err
			}
			total, err := par.Reduce(ctx, vector, sum, add)
			call(p.beforeDrop)
			runtime.KeepAlive(vector)
			return total, err
		})
	})
}

func indexes(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

func call(hook func()) {
	if hook != nil {
		hook()
	}
}

// times returns the matrix product of two blocks.
func times(a, b block, side int) block {
	c := make(block, len(a))
	for i := range side {
		row := c[i*side:][:side]
		for k, x := range a[i*side:][:side] {
			for j, y := range b[k*side:][:side] {
				row[j] += x * y
			}
		}
	}
	return c
}

// sum adds all the terms into the first one, and returns it.
func sum(_ context.Context, terms []block) (block, error) {
	for _, term := range terms[1:] {
		add(terms[0], term)
	}
	return terms[0], nil
}

// add adds term into total, and returns total.
func add(total, term block) block {
	for i, x := range term {
		total[i] += x
	}
	return total
}
