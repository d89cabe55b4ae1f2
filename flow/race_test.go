//go:build race

package flow_test

const pendingTasks = 5_000 // the race detector takes much memory for each goroutine
