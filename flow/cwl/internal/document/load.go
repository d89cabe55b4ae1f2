package document

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tarai/tarai/flow/cwl/internal/expression"
	"github.com/tarai/tarai/flow/cwl/internal/value"
)

// ErrUnsupported is in the error for a requirement that cannot be met.
var ErrUnsupported = errors.New("unsupported requirement")

// A loader is the state of one call of Load.
type loader struct {
	report
	ctx context.Context

	files        map[string]*file      // by location; nil for one that could not be read
	included     map[string]string     // the texts of $include, by location
	definitions  map[*node]*definition // nil for one that could not be read
	types        map[string][]namedType
	libraries    map[string]*expression.Library
	unknownHints map[string]bool
	namespaces   map[string]string // of all files; the first to declare a prefix counts
	ontologies   []string
	hasOntology  map[string]bool

	// These count towards the limits.
	bytesRead                               int64
	fetched, repeated, depth, workflowDepth int
}

// Load reads the process that reference names, all that it refers to, and the job file, unless job is empty.
//
// A reference is a path or a URL, and may end in "#id". It may also be a job file that has cwl:tool. The job "-" is
// standard input. The error joins all the mistakes that were found, each with its position.
func Load(ctx context.Context, reference, job string) (*Document, error) {
	l := &loader{
		ctx: ctx, files: map[string]*file{}, included: map[string]string{}, definitions: map[*node]*definition{},
		types: map[string][]namedType{}, libraries: map[string]*expression.Library{}, unknownHints: map[string]bool{},
		namespaces: map[string]string{}, hasOntology: map[string]bool{},
	}
	main, jobs := l.openReference(reference)
	var d *definition
	if main = l.processIn(main, Position{}); main.node != nil {
		d = l.define(field{main.node, main.position()}, main.scope, "", Position{})
	}
	if job != "" {
		jobs = append(jobs, l.openJob(job))
	}
	doc := &Document{Inputs: value.Object{}, inputPositions: map[string]Position{}}
	var added []*requirement
	for _, f := range jobs {
		added = append(added, l.readJob(doc, f)...)
	}
	if d != nil && !l.stopped {
		doc.Process = l.instantiate(d, inForce{}.with(slices.Concat(d.requirements, added)))
	}
	if err := l.err(); err != nil {
		return nil, err
	}
	doc.Namespaces, doc.Ontologies = l.namespaces, l.ontologies
	for _, warning := range l.warnings {
		doc.Warnings = append(doc.Warnings, warning.Error())
	}
	return doc, nil
}

// openReference returns the node that the user has named. If that is a job file, it returns the file and its cwl:tool.
func (l *loader) openReference(reference string) (main identified, jobs []*file) {
	name, fragment := reference, ""
	if i := strings.LastIndexByte(reference, '#'); i >= 0 {
		if _, err := os.Stat(reference); err != nil { // otherwise "#" is part of the file's name
			name, fragment = reference[:i], reference[i+1:]
		}
	}
	a, err := addressOf(name)
	if err != nil {
		l.failf(Position{}, "%w", err)
		return identified{}, nil
	}
	// A document that is reached through a symbolic link still refers to the files beside its real self.
	if target, err := filepath.EvalSymlinks(a.path); err == nil && a.remote == nil && target != a.path {
		if _, err := os.Readlink(a.path); err == nil {
			a.name = target
		}
		a.path = target
	}
	f := l.open(a, Position{})
	if f == nil {
		return identified{}, nil
	} else if fragment != "" {
		return l.findID(f, fragment, Position{}), nil
	}
	for _, m := range f.root.members {
		if m.key != "tool" && l.term(f, m.key) == "tool" {
			tool := field{f.root, Position{}}.child(m, m.key)
			if tool.text() == "" {
				reader{loader: l}.wrong(tool, "the name of a file")
				return identified{}, nil
			}
			return l.follow(f, f.base, tool.text(), tool.at), []*file{f}
		}
	}
	return identified{node: f.root}, nil
}

// openJob returns nil if it has reported that the file cannot be read.
func (l *loader) openJob(name string) *file {
	a, err := addressOf(name)
	if err != nil {
		l.failf(Position{}, "%w", err)
		return nil
	} else if name == "-" {
		a.name, a.stdin = "standard input", true
	}
	return l.open(a, Position{})
}

// readJob adds the inputs of a job file to doc, and returns its requirements.
func (l *loader) readJob(doc *Document, f *file) (requirements []*requirement) {
	if f == nil || f.root.isNull() || l.stopped {
		return nil
	} else if f.root.kind != mappingNode {
		l.failf(f.root.position(), "a job file must map inputs to values, but this is %s", f.root.describe())
		return nil
	}
	r := reader{loader: l, version: V12, unresolved: &unresolved{}}
	for _, m := range f.root.members {
		given := field{node: f.root}.child(m, m.key)
		switch term := l.term(f, m.key); {
		case strings.HasPrefix(m.key, "$"), term != m.key && term == "tool":
		case term != m.key && term == "requirements":
			requirements = r.requirements(given, true)
			r.resolveTypes()
		case term == cwltoolNamespace+"overrides", term == "cwltool:overrides":
			l.failf(given.at, "%w: overrides are an extension of cwltool; use cwl:requirements", ErrUnsupported)
		default:
			doc.Inputs[m.key], doc.inputPositions[m.key] = l.value(given), given.at
		}
	}
	return requirements
}

// InputPosition returns where the job file gives an input, or false if it does not.
func (d *Document) InputPosition(name string) (Position, bool) {
	at, ok := d.inputPositions[name]
	return at, ok
}

// ExpandPrefix replaces a prefix of Namespaces at the start of a format, as in "edam:format_1929".
func (d *Document) ExpandPrefix(format string) string { return expandPrefix(format, d.Namespaces) }
