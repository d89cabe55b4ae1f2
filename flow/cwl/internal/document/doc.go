// Package document reads and checks CWL documents and job files.
//
// [Load] works in four stages:
//
//  1. Each file is parsed, as JSON or YAML, into nodes that know their lines.
//  2. The directives of Schema Salad ($import, $include and $mixin) are expanded in place.
//  3. Each process is read and checked once, however many steps run it. The result is a definition.
//  4. Each use of a definition becomes a [Process], with the requirements that it inherits there.
//
// The schema of CWL is not data here. It is the code of the third stage, in the files read_*.go, so nothing has to be
// parsed at start-up. That code records a mistake and goes on, so that one run reports them all.
package document
