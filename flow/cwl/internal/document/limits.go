package document

import "time"

// These limits apply to one call of Load.
const (
	maxBytes = 256 << 20 // of all files together
	maxFiles = 20_000
	// maxDepth limits the nesting of lists, mappings, imports and array types.
	maxDepth = 500
	// maxRepeated limits the values that aliases, merge keys and repeated imports add to those that are written out.
	// A string counts once more for each bytesPerValue of its length.
	maxRepeated   = 5_000_000
	bytesPerValue = 64
	// maxProcesses limits the uses of tools and workflows, in the steps of all levels together.
	maxProcesses     = 200_000
	maxWorkflowDepth = 100
	downloadTimeout  = time.Minute // for each file
	maxMessages      = 100         // errors, and also warnings
)
