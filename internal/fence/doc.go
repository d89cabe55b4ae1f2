// Package fence is an asymmetric memory barrier.
//
// Two goroutines that each write one variable and then read the other's need a
// barrier on both sides, or both may read stale values. When one side runs a
// million times more often, the rare side can pay for both: Heavy makes the
// kernel run a barrier on every processor that is running this process, and
// Set, the frequent side, is then an ordinary store.
//
// That holds on linux/amd64, whose processors already keep stores in order.
// If the kernel refuses, or TARAI_MEMBARRIER is "off", owners run their own barriers.
// Everywhere else, and under the race detector, Set is an atomic store and Heavy
// has nothing to do.
package fence
