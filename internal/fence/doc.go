// Package fence is an asymmetric memory barrier.
//
// When two goroutines each write one variable and then read the other's, both need a barrier between the
// write and the read. Otherwise both may read stale values. But if one side runs a million times more often
// than the other, the rare side can pay for both. The rare side calls [Heavy], which makes the kernel run a
// barrier on every processor that is running this process. The frequent side, which owns an [Index] or a
// [Pointer], then calls Set, which is an ordinary store.
//
// This is done on linux/amd64, whose processors already keep stores in order. If the kernel refuses, or the
// environment variable TARAI_MEMBARRIER is "off", [Available] reports false and owners must run their own
// barriers, with [Index.Flush]. On other systems, and under the race detector, Set is an atomic store and
// Heavy does nothing. Under the build tag tarai_explore, the package models a processor's store buffer, so
// that tests can find a missing barrier.
package fence
