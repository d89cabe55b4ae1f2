//go:build !unix

package goruntime

import "runtime"

// PauseForNetwork only lets other goroutines run. Go cannot poll a pipe here, so nothing makes it poll the network sooner.
func PauseForNetwork() { runtime.Gosched() }
