package core

// Raised is no longer read.
type Raised struct{ last *failure }
