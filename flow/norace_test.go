//go:build !race

package flow_test

const pendingTasks = 100_000
