package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

// version describes this build. "go install" and "go build" in a clone record a tag or a pseudo-version in
// the binary. "go run" records none, unless it is given -buildvcs=true.
func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = new(debug.BuildInfo)
	}
	return fmt.Sprintf("%s %s %s/%s", moduleVersion(info), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func moduleVersion(info *debug.BuildInfo) string {
	module := &info.Main
	if module.Replace != nil {
		module = module.Replace
	}
	return cmp.Or(module.Version, "(devel)")
}
