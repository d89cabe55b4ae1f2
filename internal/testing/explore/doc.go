// Package explore runs concurrent code one shared-memory operation at a time, in an order that the test controls.
// It finds the races that an ordinary test would hit once in a million runs.
//
// The package is built only under the tag tarai_explore. That tag also makes each operation of package atom call
// [Yield] first. The concepts are:
//
//   - A scenario is a function that the test supplies. An execution is one run of it.
//   - A thread is a goroutine under the explorer's control: the scenario's own, and any that it starts with [Go].
//     Only one thread has the turn at a time.
//   - A step is one operation of one thread. Two operations conflict if they use the same variable and at least
//     one of them writes.
//   - A strategy picks the thread that takes the next step. The sequence of its picks is the schedule.
//
// [Exhaustive] tries every schedule that can change the result, [Random] tries schedules from seeds, and
// [Simulate] counts the writes that would contend on real processors.
//
// Threads are real goroutines, and may block on real channels. Each execution runs in a synctest bubble, which
// shows when they have all blocked.
package explore
