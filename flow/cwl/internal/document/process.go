package document

import "github.com/tarai/tarai/flow/cwl/internal/value"

// A Document is a process with its input object. It is not changed after it has been loaded.
type Document struct {
	Process *Process
	// Inputs is the content of the job file, or empty. It has not been checked against the process's inputs. As in
	// every value of this package, each File and Directory that is not a literal has an absolute, escaped location
	// and no path, and prefixes in formats have been expanded.
	Inputs     value.Object
	Namespaces map[string]string // the prefixes that the process's files declare
	Ontologies []string          // the absolute locations in $schemas
	Warnings   []string          // each begins with a position

	inputPositions map[string]Position
}

// A Class is a kind of process.
type Class string

// These are the kinds of process.
const (
	CommandLineTool Class = "CommandLineTool"
	ExpressionTool  Class = "ExpressionTool"
	Workflow        Class = "Workflow"
	Operation       Class = "Operation" // it is valid, but cannot be run
)

// A Version is a version of CWL. Later versions compare as greater.
type Version string

// These are the versions that can be loaded.
const (
	V10 Version = "v1.0"
	V11 Version = "v1.1"
	V12 Version = "v1.2"
)

// A Process is one use of a tool or a workflow. One that several steps run has a Process for each, because they may
// inherit different requirements. Those share their parameters, commands and expressions.
type Process struct {
	Class        Class
	Name         string // its id, or else the name of its file without the extension
	Doc          string // its doc, or else its label
	Version      Version
	At           Position
	Inputs       []*Parameter
	Outputs      []*Parameter
	Requirements Requirements

	Command    *Command    // of a CommandLineTool
	Expression *Expression // of an ExpressionTool
	Steps      []*Step     // of a Workflow; each comes after the steps that it depends on
}

// A Parameter is an input or an output of a process, or a field of a record.
type Parameter struct {
	Name           string // without the identifiers of what contains it
	Doc            string // its doc, or else its label
	At             Position
	Type           *Type
	Default        any
	SecondaryFiles []SecondaryFile
	Formats        []*Expression // those that an input accepts, or the one that an output is given
	LoadContents   bool          // also set by loadContents in its inputBinding, or in that of its items
	LoadListing    Listing
	InputBinding   *InputBinding
	OutputBinding  *OutputBinding
	Link           Link // of a workflow's output
}

// A SecondaryFile is a pattern for a file that goes with another.
type SecondaryFile struct {
	Pattern  *Expression // a final "?" has been turned into Required
	Required *Expression // nil for the default, which is true for an input and false for an output
}

// A Listing says how much of a Directory's content expressions see. The empty Listing is one that is not stated.
type Listing string

// These are the values of loadListing.
const (
	NoListing      Listing = "no_listing"
	ShallowListing Listing = "shallow_listing"
	DeepListing    Listing = "deep_listing"
)

// A Command is the part of a process that only a CommandLineTool has. The types stdin, stdout and stderr have been
// rewritten as File, with the stream and the glob that they stand for.
type Command struct {
	Base                  []string
	Arguments             []*InputBinding // one that was written as a string has only ValueFrom
	Stdin, Stdout, Stderr *Expression
	// SuccessStatuses lists all the exit statuses that mean success. It has 0 unless that is listed as a failure.
	SuccessStatuses []int
}

// An InputBinding says how a value becomes arguments.
type InputBinding struct {
	At            Position
	Position      *Expression // nil for 0
	Prefix        *string
	Separate      bool
	ItemSeparator *string
	ValueFrom     *Expression
	ShellQuote    bool
}

// An OutputBinding says how an output's value is found.
type OutputBinding struct {
	Globs        []*Expression
	LoadContents bool
	LoadListing  Listing
	Eval         *Expression
	IsStream     bool // it stands for the type stdout or stderr, so its only glob is a file's name and not a pattern
}

// A Step is a step of a workflow.
type Step struct {
	Name          string
	At            Position
	In            []*StepInput
	Out           []string
	Run           *Process
	Requirements  Requirements // those that apply to its own expressions
	When          *Expression
	Scatter       []string // names in In
	ScatterMethod ScatterMethod
}

// A ScatterMethod says how the items of several scattered inputs are combined.
type ScatterMethod string

// These are the values of scatterMethod. A step that scatters one input and states none has DotProduct.
const (
	DotProduct         ScatterMethod = "dotproduct"
	NestedCrossProduct ScatterMethod = "nested_crossproduct"
	FlatCrossProduct   ScatterMethod = "flat_crossproduct"
)

// A StepInput is an input of a step. The step's process need not have one of that name.
type StepInput struct {
	Name         string
	At           Position
	Link         Link
	Default      any
	ValueFrom    *Expression
	LoadContents bool
	LoadListing  Listing
}

// A Link says where the value of a step's input or a workflow's output comes from.
type Link struct {
	Sources []Source
	Merge   Merge // empty only if there is at most one source, whose value is taken as it is
	Pick    Pick  // may be empty
}

// A Source is an output of a step, or if Step is empty, an input of the workflow.
type Source struct{ Step, Name string }

// A Merge is a way to make one list from the values of sources.
type Merge string

// These are the values of linkMerge.
const (
	MergeNested    Merge = "merge_nested"
	MergeFlattened Merge = "merge_flattened"
)

// A Pick is a way to choose among the items of a list that are not null.
type Pick string

// These are the values of pickValue.
const (
	FirstNonNull   Pick = "first_non_null"
	TheOnlyNonNull Pick = "the_only_non_null"
	AllNonNull     Pick = "all_non_null"
)
