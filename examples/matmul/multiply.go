package main

import (
	"context"

	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/profile"
)

type matrix [][]float64

func newMatrix(n int, cell func(i, j int) int) matrix {
	m := make(matrix, n)
	for i := range m {
		m[i] = make([]float64, n)
		for j := range m[i] {
			m[i][j] = float64(cell(i, j))
		}
	}
	return m
}

// multiply is the naive nested product of square matrices. Its work is O(n³) and its span
// O(log n). Each of the n² dot products makes a vector of n terms, so its space depends on
// the schedule: on how many of those are between being made and being summed.
//
// It calls inLastDot, unless that is nil, while the last dot product of each row has its vector.
func multiply(ctx context.Context, a, b matrix, inLastDot func()) (matrix, error) {
	profile.Declare(ctx, b) // the operands capture it, so no fork sees it
	indexes := make([]int, len(a))
	for i := range indexes {
		indexes[i] = i
	}
	return par.Map(ctx, a, func(ctx context.Context, row []float64) ([]float64, error) {
		return par.Map(ctx, indexes, func(ctx context.Context, j int) (float64, error) {
			terms, err := par.Map(ctx, indexes, func(_ context.Context, k int) (float64, error) { return row[k] * b[k][j], nil })
			if err != nil {
				return 0, err
			}
			if inLastDot != nil && j == len(row)-1 {
				inLastDot()
			}
			return par.Reduce(ctx, terms, sum, func(x, y float64) float64 { return x + y })
		})
	})
}

func sum(_ context.Context, xs []float64) (total float64, _ error) {
	for _, x := range xs {
		total += x
	}
	return total, nil
}

// program makes two matrices and multiplies them.
func program(n int, inLastDot func()) func(context.Context) (matrix, error) {
	return func(ctx context.Context) (matrix, error) {
		return multiply(ctx, newMatrix(n, func(i, j int) int { return i + j }), newMatrix(n, func(i, j int) int { return i - j }), inLastDot)
	}
}
