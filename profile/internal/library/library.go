// Package library tells Tarai's internal packages from the program that is being profiled.
package library

import "strings"

// Module is the prefix of the import paths of Tarai's packages.
const Module = "github.com/tarai/tarai/"

// IsInternal reports whether the package with the given import path is part of Tarai's implementation. The profiler
// puts no call site in such a package, and does not size what its types point to. The packages that support tests
// use Tarai as any program does, so they do not count.
func IsInternal(importPath string) bool {
	rest, ok := strings.CutPrefix(importPath, Module+"internal/")
	return ok && !strings.HasPrefix(rest, "testing/")
}
