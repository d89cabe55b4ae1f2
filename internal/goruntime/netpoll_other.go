//go:build !unix

package goruntime

import "runtime"

// PauseForNetwork only lets other goroutines run. Go cannot poll a pipe on this system, so there is no way to
// make it poll the network sooner.
func PauseForNetwork() { runtime.Gosched() }
