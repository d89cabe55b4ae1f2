package document

import "github.com/tarai/tarai/flow/cwl/internal/expression"

// Requirements holds the requirements and hints that apply to a process or a step, including those that it inherits
// and those of the job file. Each pointer is nil if there is no such requirement.
type Requirements struct {
	JavaScript    *expression.Library
	LoadListing   Listing // never empty: the default is DeepListing in v1.0, and NoListing since
	Docker        *Docker
	WorkDir       []WorkDirEntry
	Env           []EnvVar
	Shell         bool
	Resources     *Resources
	Reuse         *Expression // nil for true
	Network       *Expression // nil for false; the default in v1.0 is true
	InplaceUpdate bool
	TimeLimit     *Expression // in seconds
	GPUs          *Expression // cudaDeviceCountMin of cwltool's CUDARequirement
}

// Docker is a DockerRequirement.
type Docker struct {
	At                                                 Position
	Required                                           bool // it is not just a hint
	Pull, Load, File, Import, ImageID, OutputDirectory string
}

// A WorkDirEntry is an item of the listing of an InitialWorkDirRequirement, or the expression that is the whole
// listing.
type WorkDirEntry struct {
	// IsDirent says that Entry is the field entry of a Dirent. Otherwise it gives files, Dirents, lists of those,
	// or null.
	IsDirent bool
	Entry    *Expression
	Name     *Expression
	Writable bool
}

// An EnvVar is a variable of an EnvVarRequirement.
type EnvVar struct {
	Name  string
	Value *Expression
}

// Resources is a ResourceRequirement. Sizes are in mebibytes.
type Resources struct {
	Required                   bool // it is not just a hint
	Cores, RAM, TmpDir, OutDir Range
}

// A Range is the least and the most of a resource.
type Range struct{ Min, Max *Expression }
