package document

import "github.com/tarai/tarai/flow/cwl/internal/expression"

// An Expression is a field whose value may be computed. A nil Expression is a field that is absent.
type Expression struct {
	At       Position
	Template *expression.Template // nil if the field is a constant
	Constant any
}
