// Package profile says how a program will scale, in time and in space, from one run.
//
// [Record] runs a program serially and notes its computation graph: strands of work, with
// the forks, joins and reads between them, and the memory that passes along those.
// [Profile.Totals] gives its work, span and critical path, and [Profile.Simulate] its time
// and peak space on any number of workers, under a [Policy]: [Default] is that of an
// ordinary run. [Trace] is the other way to look: it notes what the workers of a real parallel run did.
//
// The command "tarai profile" turns a saved profile into a summary and a page.
package profile
