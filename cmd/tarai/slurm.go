package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/shell"

	"github.com/tarai/tarai/flow/slurm"
)

// slurmFlags holds the flags with which a run gets its workers from Slurm.
type slurmFlags struct {
	cmd     *cobra.Command
	options string
	config  slurm.Config
}

// noOptions is the value of a bare --slurm. Cobra shows it in the help, as --slurm[=OPTIONS].
const noOptions = "OPTIONS"

func (f *slurmFlags) addFlags(cmd *cobra.Command) {
	f.cmd = cmd
	flags := cmd.Flags()
	flags.StringVar(&f.options, "slurm", "", "submit and cancel workers through Slurm, passing any options to sbatch, as in --slurm='-p short'``")
	flags.Lookup("slurm").NoOptDefVal = noOptions
	flags.IntVar(&f.config.Workers, "slurm-workers", slurm.DefaultWorkers, "keep at most `N` workers in Slurm's queue")
	flags.StringVar(&f.config.Listen, "slurm-listen", "", "`HOST:PORT` for the server that --slurm starts (default a free port of this host)")
}

func (f *slurmFlags) wanted() bool { return f.cmd.Flags().Changed("slurm") }

// check completes the configuration, and reports any mistake in it.
func (f *slurmFlags) check(conn clusterFlags) (err error) {
	switch flags := f.cmd.Flags(); {
	case !f.wanted() && (flags.Changed("slurm-workers") || flags.Changed("slurm-listen")):
		return errors.New("--slurm-workers and --slurm-listen need --slurm")
	case !f.wanted():
		return nil
	case f.config.Workers < 1:
		return errors.New("--slurm-workers must be at least 1")
	case f.options != noOptions:
		if f.config.Options, err = shell.Fields(f.options, nil); err != nil {
			return fmt.Errorf("--slurm: %w", err)
		}
	}
	f.config.URL, f.config.Run, f.config.CredentialFile, f.config.CAFile = conn.url, conn.name, conn.credential, conn.ca
	return f.config.Check()
}

// open connects to the server that --cluster names, or else to the one that belongs to the journal's folder dir.
func (f *slurmFlags) open(ctx context.Context, dir string, notify func(string)) (_ *slurm.Cluster, err error) {
	config := f.config
	config.Dir, config.Notify = dir, notify
	if config.Program, err = os.Executable(); err != nil {
		return nil, err
	}
	return slurm.Open(ctx, config)
}
