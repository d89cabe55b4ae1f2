// Package profiled gives the example programs their -profile and -trace flags.
package profiled

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"os"

	"github.com/tarai/tarai/profile"
)

// Files names the file in which to save a run's profile or its timeline. The zero value saves neither.
type Files struct{ Profile, Trace string }

// AddFlags defines the flags that fill in f.
func (f *Files) AddFlags(flags *flag.FlagSet) {
	flags.StringVar(&f.Profile, "profile", "", "run serially, and save a profile for \"tarai profile\" in `FILE`")
	flags.StringVar(&f.Trace, "trace", "", "save what each worker did in `FILE`, for Perfetto")
}

// Check returns an error if both a profile and a timeline are requested.
func (f Files) Check() error {
	if f.Profile != "" && f.Trace != "" {
		return errors.New("give -profile or -trace, not both: one runs serially and the other in parallel")
	}
	return nil
}

// Run calls fn, the program's top-level function, and saves the profile or timeline that f requests, even if fn
// fails. It returns fn's error as err, and any error in saving as unsaved.
func Run[T any](ctx context.Context, f Files, fn func(context.Context) (T, error)) (value T, err, unsaved error) {
	switch {
	case f.Profile != "":
		var p *profile.Profile
		value, p, err = profile.Record(ctx, fn)
		return value, err, p.WriteFile(f.Profile)
	case f.Trace != "":
		var timeline *profile.Timeline
		var text bytes.Buffer
		value, timeline, err = profile.Trace(ctx, fn)
		return value, err, errors.Join(timeline.WriteChrome(&text), os.WriteFile(f.Trace, text.Bytes(), 0o666))
	}
	value, err = fn(ctx)
	return value, err, nil
}
