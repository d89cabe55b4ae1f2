//go:build unix

package executor

import (
	"os"
	"os/signal"
	"syscall"
)

// notifyOfContinue relays SIGCONT to c until stop is called. Catching that signal does not change what it does.
func notifyOfContinue(c chan<- os.Signal) (stop func()) {
	signal.Notify(c, syscall.SIGCONT)
	return func() { signal.Stop(c) }
}
