package core

// Raised keeps the panic that a Run last passed on from a task, whose origin recover does not give.
type Raised struct{ last *failure }

// Origin returns the stack on which a recovered panic began, or "" if no task passed that one on.
func (r *Raised) Origin(recovered any) string {
	if r.last == nil || !identical(r.last.value, recovered) {
		return ""
	}
	return r.last.origin.String()
}
