//go:build !tarai_explore

package deque

// privateAfter is how many pushes a deque stays public for. It bounds how often a thief has to pay for a heavy
// barrier, and a program with few forks never pays for one.
const privateAfter = 256
