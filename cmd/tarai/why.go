package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/internal/shared/naming"
)

func whyCommand() *cobra.Command {
	var dir, at string
	cmd := &cobra.Command{
		Use:   "why FILE | why --site NAME",
		Short: "Show what made a file, all the way back",
		Long:  `Why reads the journal of a flow's apps. The stages of a recipe declare no files, so it knows none of theirs.`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 || (len(args) == 1) == (at != "") {
				return errors.New("give one file, or --site")
			}
			return nil
		},
		RunE: action(func(cmd *cobra.Command, args []string) (err error) {
			h, err := flow.OpenHistory(dir)
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, h.Close()) }()
			var text strings.Builder
			if at != "" {
				err = listSite(&text, h, at)
			} else {
				err = explain(&text, h, args[0])
			}
			if err == nil {
				_, err = io.WriteString(cmd.OutOrStdout(), text.String())
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&dir, "dir", naming.DefaultDir, "the `FOLDER` of the journal")
	cmd.Flags().StringVar(&at, "site", "", "list every file that was made at the site with this `NAME`")
	return cmd
}

func listSite(text *strings.Builder, h *flow.History, name string) error {
	paths, err := h.MadeAt(name)
	for _, path := range paths {
		fmt.Fprintln(text, shortPath(path))
	}
	return err
}

// explain writes a paragraph for the app that made a file, then for the apps that made its inputs, and so on.
func explain(text *strings.Builder, h *flow.History, path string) error {
	file, err := h.File(path)
	if err != nil {
		return err
	}
	numbers := map[string]int{file.Maker: 1}
	fmt.Fprintf(text, "%s\n", describe(file, numbers))
	for makers := []string{file.Maker}; len(makers) > 0; makers = makers[1:] {
		s, err := h.Success(makers[0])
		if err != nil {
			return err
		}
		fmt.Fprintf(text, "\n[%d] %s\n    ran on %s at %s, for %v\n", numbers[makers[0]], naming.Quote(s.Command...),
			naming.Quote(s.Site), s.Began.Local().Format(time.RFC3339), s.Took.Round(time.Millisecond))
		if len(s.Env) > 0 {
			fmt.Fprintf(text, "    with %s\n", naming.Quote(s.Env...))
		}
		for _, in := range s.Inputs {
			if in.Maker != "" && numbers[in.Maker] == 0 {
				numbers[in.Maker], makers = len(numbers)+1, append(makers, in.Maker)
			}
			fmt.Fprintf(text, "    read %s: %s\n", naming.Quote(in.Name), describe(in, numbers))
		}
		for _, used := range s.Implicit {
			if used.State() == "changed" {
				fmt.Fprintf(text, "    used %s, which has changed since\n", naming.Quote(shortPath(used.Path)))
			}
		}
	}
	return nil
}

func describe(m flow.Mention, numbers map[string]int) string {
	origin := "an input"
	if m.Maker != "" {
		origin = fmt.Sprintf("made by [%d]", numbers[m.Maker])
	}
	return fmt.Sprintf("%s, %s (%s, sha256 %.12s)", naming.Quote(shortPath(m.Path)), origin, m.State(), m.Digest)
}

// shortPath returns path relative to the current folder if it is inside that folder, and otherwise unchanged.
func shortPath(path string) string {
	dir, errDir := naming.CanonicalPath("./")
	if relative, err := filepath.Rel(dir, path); cmp.Or(errDir, err) == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}
