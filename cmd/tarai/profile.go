package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tarai/tarai/profile"
	"github.com/tarai/tarai/profile/report"
)

type profileFlags struct {
	workers     int
	steal       time.Duration
	html, pprof string
}

func profileCommand() *cobra.Command {
	var f profileFlags
	cmd := &cobra.Command{
		Use:   "profile FILE",
		Short: "Say how a recorded program will scale, in time and in space",
		Long: `Print a summary of a profile, and write one self-contained HTML page with its
charts, its graph and its call sites. A program makes FILE with profile.Record
and Profile.WriteFile.

Times and space on 1 to 1,024 workers are simulated from that one recording,
first for an ordinary run and then for the other schedules. The timeline of a
real parallel run comes from profile.Trace instead, and opens in Perfetto.`,
		Example: `  tarai profile fib.tarai
  tarai profile -p 8 --pprof fib.pprof fib.tarai
  go tool pprof -top -lines -sample_index=span fib.pprof`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("need one profile file, not %d", len(args))
			}
			return nil
		},
		PreRunE: func(_ *cobra.Command, args []string) error { return f.complete(args[0]) },
		RunE:    action(func(cmd *cobra.Command, args []string) error { return f.show(cmd, args[0]) }),
	}
	flags := cmd.Flags()
	flags.IntVarP(&f.workers, "workers", "p", report.DefaultWorkers, "predict in detail for `N` workers, from 1 to 1024")
	flags.DurationVar(&f.steal, "steal", profile.TypicalSteal, "the simulated cost `D` of a steal, from 0 to 1s")
	flags.StringVarP(&f.html, "html", "o", "", "write the page to `PATH` (default FILE with the extension .html)")
	flags.StringVar(&f.pprof, "pprof", "", "also write work, span and waste to `PATH`, for go tool pprof")
	return cmd
}

// complete fills in the default path of the HTML page, and checks the flags.
func (f *profileFlags) complete(input string) error {
	if f.html == "" {
		if f.html = strings.TrimSuffix(input, filepath.Ext(input)) + ".html"; sameFile(f.html, input) {
			f.html = input + ".html"
		}
	}
	switch {
	case f.workers < 1 || f.workers > profile.MaxWorkers:
		return fmt.Errorf("--workers must be from 1 to %d, not %d", profile.MaxWorkers, f.workers)
	case f.steal < 0 || f.steal > time.Second:
		return fmt.Errorf("--steal must be from 0 to 1s, not %v", f.steal)
	case sameFile(f.html, input):
		return errors.New("the page would replace the profile: give --html another path")
	case f.pprof != "" && sameFile(f.pprof, input):
		return errors.New("--pprof would replace the profile")
	case f.pprof != "" && sameFile(f.pprof, f.html):
		return errors.New("--pprof would replace the page")
	}
	return nil
}

func (f *profileFlags) show(cmd *cobra.Command, input string) error {
	p, err := profile.ReadFile(input)
	if err != nil {
		return err
	}
	r, err := report.New(cmd.Context(), p, report.Options{Title: filepath.Base(input), Workers: f.workers, Steal: f.steal})
	if err != nil {
		return err
	}
	// Write the files before the summary, so that they are not lost if standard output is a pipe that closes
	// early.
	if err := save(f.html, r.WriteHTML); err != nil {
		return err
	}
	saved := "Wrote the page to " + f.html + "\n"
	if f.pprof != "" {
		if err := save(f.pprof, p.WritePprof); err != nil {
			return err
		}
		saved += "Wrote the pprof profile to " + f.pprof + "\n"
	}
	if err := r.WriteText(cmd.OutOrStdout()); err != nil {
		return err
	}
	_, err = fmt.Fprint(cmd.OutOrStdout(), "\n", saved)
	return err
}
