// Package promises tests what docs/promises.md promises, through the public packages. It has no code but its
// tests. The number in a test's name, as in TestPromise07FutureRunsOnce, is the number of the promise.
//
// Most tests run in a bubble of package testing/synctest, whose clock advances only when every goroutine is
// blocked. That has four uses here:
//
//   - A sleep takes no real time and orders events exactly, so a test can assert how long a call took.
//   - An operand that sleeps keeps its slot, so it stands for a busy processor, and another worker has to steal
//     the operand to its right.
//   - Computing takes no time, so the scheduler treats all work that does not sleep as fine-grained.
//   - A deadlock fails the test at once, and so does a goroutine that outlives the test.
//
// Tests build their operands from the small functions in helpers_test.go. For example,
// after(tick, failing(errLeft)) is an operand that sleeps for one tick and then returns errLeft.
package promises
