package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

// version describes this build. The go command stamps a tag or a pseudo-version on what it installs or builds from
// a clone. It stamps nothing on what it runs, unless given -buildvcs=true.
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
