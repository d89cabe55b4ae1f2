package main

import (
	"context"
	"fmt"
	"log"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/sched"
)

// The part of the report that is the same for every circuit.
func Example() {
	report, err := sched.Run(context.Background(), solve, sched.Workers(4))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(report[strings.Index(report, "a b c"):strings.Index(report, "gates:")])
	// Output:
	// a b c   not_a not_b not_c
	// 0 0 0       1     1     1
	// 0 0 1       1     1     0
	// 0 1 0       1     0     1
	// 0 1 1       1     0     0
	// 1 0 0       0     1     1
	// 1 0 1       0     1     0
	// 1 1 0       0     0     1
	// 1 1 1       0     0     0
	//
	// Verified on all 8 inputs, with 2 NOT gates.
}

func TestFewerInvertersAreNotEnough(t *testing.T) {
	outputs, counts, err := search(t.Context(), 0)
	require.NoError(t, err)
	assert.Nil(t, outputs)
	assert.EqualValues(t, 18, counts.Kept, "the monotone functions of three inputs, but for the two constants")

	outputs, _, err = search(t.Context(), 1)
	require.NoError(t, err)
	assert.Nil(t, outputs)
}

func TestVerifyRejectsWrongCircuits(t *testing.T) {
	const good = "not_a = NOT a\nnot_b = NOT b\nw1 = AND c c\nnot_c = NOT w1\n"
	_, err := verify(good, 3)
	require.NoError(t, err)
	_, err = verify(good, 2)
	require.ErrorContains(t, err, "3 NOT gates")
	for line, complaint := range map[string]string{
		"w1 = OR a c":   "not_c is wrong for the inputs 100",
		"w1 = AND c w1": "w1 has no value",
		"w1 = XOR c c":  "not a gate",
		"w1 = AND c":    "not a gate",
		"c = AND c c":   "driven twice",
	} {
		_, err := verify(strings.Replace(good, "w1 = AND c c", line, 1), 3)
		assert.ErrorContains(t, err, complaint, line)
	}
}
