//go:build unix && !linux && !darwin

package executor

import (
	"iter"
	"time"
)

// Processes are not examined on these systems, so only a command's process group is ended.

func marksOf(int) []mark                      { return nil }
func readProcess(int) (process, bool)         { return process{}, false }
func startedHere(int) bool                    { return false }
func candidates(int, time.Time) iter.Seq[int] { return func(func(int) bool) {} }

const listProcesses = ":"
