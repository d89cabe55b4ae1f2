// Package promises tests what docs/promises.md promises, through the public
// packages alone. It has no code but its tests.
package promises
