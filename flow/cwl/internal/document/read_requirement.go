package document

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/tarai/tarai/flow/cwl/internal/expression"
	"github.com/tarai/tarai/flow/cwl/internal/value"
)

// A requirement is an entry of requirements or hints.
type requirement struct {
	class       string
	required    bool
	apply       func(*Requirements) // nil if its presence is all that matters
	expressions expressionSet
}

// These requirements allow features of workflows.
const (
	scatterFeature       = "ScatterFeatureRequirement"
	subworkflowFeature   = "SubworkflowFeatureRequirement"
	multipleInputFeature = "MultipleInputFeatureRequirement"
	valueFromFeature     = "StepInputExpressionRequirement"
)

const cudaRequirement = cwltoolNamespace + "CUDARequirement"

var (
	classesOfV10 = []string{
		"InlineJavascriptRequirement", "SchemaDefRequirement", "DockerRequirement", "SoftwareRequirement",
		"InitialWorkDirRequirement", "EnvVarRequirement", "ShellCommandRequirement", "ResourceRequirement",
		scatterFeature, subworkflowFeature, multipleInputFeature, valueFromFeature,
	}
	classesOfV11 = []string{
		"LoadListingRequirement", "WorkReuse", "NetworkAccess", "InplaceUpdateRequirement", "ToolTimeLimit",
	}
)

// standardClass returns the class that an extension became in v1.1, or any other class as it is.
func standardClass(class string) string {
	switch name, isExtension := strings.CutPrefix(class, cwltoolNamespace); {
	case isExtension && name == "TimeLimit":
		return "ToolTimeLimit"
	case isExtension && slices.Contains(classesOfV11, name):
		return name
	case class == "http://arvados.org/cwl#ReuseRequirement":
		return "WorkReuse"
	}
	return class
}

// requirementsOf reads the hints and the requirements of a process or a step.
func (r reader) requirementsOf(o *object) []*requirement {
	return append(r.requirements(o.get("hints"), false), r.requirements(o.get("requirements"), true)...)
}

func (r reader) requirements(f field, required bool) (list []*requirement) {
	for o := range r.entries(f, "class", "") {
		written := r.term(o.file, o.id)
		q := &requirement{class: standardClass(written), required: required}
		if required && slices.Contains(classesOfV11, written) {
			r.needs(V11, o.at, "this requirement")
		}
		if !slices.Contains(classesOfV10, q.class) && !slices.Contains(classesOfV11, q.class) &&
			q.class != cudaRequirement {
			r.unknownRequirement(o, required)
			continue
		}
		own := r
		own.expressions = &q.expressions
		q.apply = own.requirement(q, o)
		o.close()
		list = append(list, q)
	}
	return list
}

func (r reader) unknownRequirement(o *object, required bool) {
	similar := suggestion{o.id, slices.Values(slices.Concat(classesOfV10, classesOfV11))}
	if required {
		r.failf(o.at, "%w %s%v", ErrUnsupported, o.id, similar)
	} else if !r.unknownHints[o.id] {
		r.unknownHints[o.id] = true
		r.warnf(o.at, "this hint is unknown, and is ignored%v", similar)
	}
}

// requirement reads the fields of a requirement, and returns the function that puts it into effect.
func (r reader) requirement(q *requirement, o *object) func(*Requirements) {
	switch q.class {
	case "InlineJavascriptRequirement":
		library := r.library(o.get("expressionLib"))
		return func(to *Requirements) { to.JavaScript = library }
	case "SchemaDefRequirement":
		for item := range r.list(o.require("types")) {
			r.typeOf(item, input)
		}
	case "DockerRequirement":
		docker := r.docker(o, q.required)
		return func(to *Requirements) { to.Docker = docker }
	case "SoftwareRequirement":
		for entry := range r.entries(o.require("packages"), "package", "specs") {
			entry.ignore("version", "specs")
			entry.close()
		}
	case "InitialWorkDirRequirement":
		entries := r.workDir(o.require("listing"))
		return func(to *Requirements) { to.WorkDir = entries }
	case "EnvVarRequirement":
		env := r.environment(o.require("envDef"))
		return func(to *Requirements) { to.Env = env }
	case "ShellCommandRequirement":
		return func(to *Requirements) { to.Shell = true }
	case "ResourceRequirement":
		resources := &Resources{
			Required: q.required, Cores: r.resource(o, "cores"), RAM: r.resource(o, "ram"),
			TmpDir: r.resource(o, "tmpdir"), OutDir: r.resource(o, "outdir"),
		}
		return func(to *Requirements) { to.Resources = resources }
	case "LoadListingRequirement":
		listing := r.listing(o.get("loadListing"))
		return func(to *Requirements) { to.LoadListing = cmp.Or(listing, to.LoadListing) }
	case "WorkReuse":
		reuse := r.boolExpression(o.get("enableReuse"))
		return func(to *Requirements) { to.Reuse = reuse }
	case "NetworkAccess":
		network := r.boolExpression(o.require("networkAccess"))
		return func(to *Requirements) { to.Network = network }
	case "InplaceUpdateRequirement":
		inplace := r.bool(o.require("inplaceUpdate"), false)
		return func(to *Requirements) { to.InplaceUpdate = inplace }
	case "ToolTimeLimit":
		limit := r.amount(o.require("timelimit"))
		return func(to *Requirements) { to.TimeLimit = limit }
	case cudaRequirement:
		o.ignore("cudaVersionMin", "cudaComputeCapability")
		gpus := cmp.Or(r.amount(o.get("cudaDeviceCountMin")), r.amount(o.get("cudaDeviceCountMax")),
			r.amount(o.get("cudaDeviceCount")), &Expression{At: o.at, Constant: int64(1)})
		return func(to *Requirements) { to.GPUs = gpus }
	}
	return nil
}

// library compiles an expressionLib. Tools often include the same large one, which is then compiled once.
func (r reader) library(f field) *expression.Library {
	sources := r.strings(f)
	key := strings.Join(sources, "\x00")
	if r.libraries[key] == nil {
		library, err := expression.NewLibrary(sources)
		if err != nil {
			r.failf(f.at, "%w", err)
			library, _ = expression.NewLibrary(nil) // it has nothing to compile
		}
		r.libraries[key] = library
	}
	return r.libraries[key]
}

func (r reader) docker(o *object, required bool) *Docker {
	return &Docker{
		At:              o.at,
		Required:        required,
		Pull:            r.string(o.get("dockerPull")),
		Load:            r.string(o.get("dockerLoad")),
		File:            r.string(o.get("dockerFile")),
		Import:          r.string(o.get("dockerImport")),
		ImageID:         r.string(o.get("dockerImageId")),
		OutputDirectory: r.string(o.get("dockerOutputDirectory")),
	}
}

func (r reader) workDir(listing field) (entries []WorkDirEntry) {
	for item := range listing.oneOrMore() {
		switch class := item.find("class").text(); {
		case item.absent():
		case item.kind == listNode:
			entries = append(entries, r.workDir(item)...)
		case item.kind == scalarNode:
			entries = append(entries, WorkDirEntry{Entry: r.computed(item)})
		case class == value.File || class == value.Directory:
			entries = append(entries, WorkDirEntry{Entry: &Expression{At: item.at, Constant: r.value(item)}})
		default:
			o := r.object(item)
			entry := o.require("entry")
			entries = append(entries, WorkDirEntry{
				IsDirent: true,
				Entry:    r.parseExpression(entry, r.string(entry), true),
				Name:     r.expression(o.get("entryname")),
				Writable: r.bool(o.get("writable"), false),
			})
			o.close()
		}
	}
	return entries
}

func (r reader) environment(f field) (env []EnvVar) {
	for o := range r.entries(f, "envName", "envValue") {
		if strings.ContainsAny(o.id, "=\x00") {
			r.failf(o.at, "%q cannot be the name of an environment variable", o.id)
		}
		env = append(env, EnvVar{o.id, r.expression(o.require("envValue"))})
		o.close()
	}
	return env
}

// resource reads the two fields of a ResourceRequirement that begin with name.
func (r reader) resource(o *object, name string) Range {
	var amounts [2]*Expression
	for i, f := range []field{o.get(name + "Min"), o.get(name + "Max")} {
		if amounts[i] = r.amount(f); f.absent() {
			continue
		} else if x, ok := f.scalar.(float64); ok && x != math.Trunc(x) {
			r.needs(V12, f.at, "a fraction")
		}
	}
	return Range{amounts[0], amounts[1]}
}
