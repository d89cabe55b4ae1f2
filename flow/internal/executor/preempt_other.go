//go:build !unix

package executor

import "os"

func notifyOfContinue(chan<- os.Signal) (stop func()) { return func() {} }
