//go:build !unix

package core

import "runtime"

// pauseForNetwork only lets other goroutines run. Go cannot poll a pipe here, so nothing makes it poll the network sooner.
func pauseForNetwork() { runtime.Gosched() }
