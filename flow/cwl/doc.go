// Package cwl runs tools and workflows that are written in the Common Workflow Language, versions 1.0 to 1.2.
//
// It is a front end of package flow. Each run of a tool is a [flow.App], so a run resumes where an earlier one
// stopped, keeps logs and provenance, and can use a cluster. The manual is docs/cwl.md.
package cwl

// A guide to the implementation.
//
// Package document reads and checks the files. Running a process is then a function from an input object to an
// output object (process.go). A workflow starts a task for each step (workflow.go), and for each item of a scatter
// (scatter.go).
//
// A tool (tool.go) lays its inputs out in an app's folder (layout.go, workdir.go), builds its command (arguments.go),
// and finds its outputs in the folder that the app leaves (outputs.go, glob.go). That folder is the tool's result.
// The journal lists its entries, so a result need not be on disk unless something reads it. files.go hides the
// difference between results and the user's own files. At the end, publish.go puts the outputs in the user's folder.
