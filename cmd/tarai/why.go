package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/internal/shared/localpath"
	"github.com/tarai/tarai/internal/shared/naming"
	"github.com/tarai/tarai/internal/shared/resources"
	"github.com/tarai/tarai/internal/shared/terminal"
)

func whyCommand() *cobra.Command {
	var dir, at string
	cmd := &cobra.Command{
		Use:   "why FILE | why --site NAME",
		Short: "Show what made a file, all the way back",
		Long: `Why shows the app or stage that made a file, then those that made its inputs, and so on.
It reads the journal of a flow or a recipe, and works while a run is using that.
Without --dir, it reads .tarai in the current folder, or else the nearest one above the file.`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 || (len(args) == 1) == (at != "") {
				return errors.New("give one file, or --site")
			}
			return nil
		},
		RunE: action(func(cmd *cobra.Command, args []string) (err error) {
			if len(args) == 1 && !cmd.Flags().Changed("dir") {
				dir = nearestJournal(args[0])
			}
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
			if err != nil {
				return err
			}
			return writeText(cmd.OutOrStdout(), text.String())
		}),
	}
	cmd.Flags().StringVar(&dir, "dir", naming.DefaultDir, "the `FOLDER` of the journal")
	cmd.Flags().StringVar(&at, "site", "", "list every file that was made at the site with this `NAME`")
	return cmd
}

// nearestJournal returns the default folder of a journal if that exists, and otherwise the nearest one above file.
func nearestJournal(file string) string {
	path, err := filepath.Abs(file)
	if _, errHere := os.Stat(naming.DefaultDir); errHere == nil || err != nil {
		return naming.DefaultDir
	}
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		dir := filepath.Join(filepath.Dir(path), naming.DefaultDir)
		if _, err := os.Stat(dir); err == nil {
			return dir
		}
	}
	return naming.DefaultDir
}

// writeText writes text that has the user's names in it. On a terminal it escapes their control characters.
func writeText(w io.Writer, text string) error {
	if terminal.Width(w) > 0 {
		text = terminal.Escape(text)
	}
	_, err := io.WriteString(w, text)
	return err
}

func listSite(text *strings.Builder, h *flow.History, name string) error {
	paths, err := h.MadeAt(name)
	for _, path := range paths {
		fmt.Fprintln(text, localpath.Short(path))
	}
	return err
}

// An explanation has a numbered paragraph for the app or stage that made a file, then for those that made its
// inputs, and so on.
type explanation struct {
	*strings.Builder
	makers  []string             // in the order of their paragraphs
	numbers map[string]int       // by maker
	states  map[[2]string]string // by path and digest, so that a file that many apps read is read once
}

func explain(text *strings.Builder, h *flow.History, path string) error {
	file, err := h.File(path)
	if err != nil {
		return err
	}
	e := &explanation{Builder: text, numbers: map[string]int{}, states: map[[2]string]string{}}
	fmt.Fprintln(e.Builder, e.describe(file))
	for i := 0; i < len(e.makers); i++ { //nolint:intrange // each paragraph may add makers
		s, err := h.Success(e.makers[i])
		if err != nil {
			return err
		}
		e.addParagraph(i+1, s)
	}
	return nil
}

func (e *explanation) addParagraph(number int, s flow.Success) {
	line := func(format string, args ...any) {
		fmt.Fprintf(e.Builder, "    %s\n", strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", "\n        "))
	}
	command := naming.Quote(s.Command...)
	if s.Stage {
		command = strings.TrimSpace(s.Command[0])
	}
	// The name of an app is that of its program, unless it was given one.
	if s.Stage || s.Name != "" && s.Name != filepath.Base(s.Command[0]) {
		fmt.Fprintf(e.Builder, "\n[%d] %s\n", number, cmp.Or(s.Name, "a stage"))
		line("command: %s", cmp.Or(command, "not recorded"))
	} else {
		fmt.Fprintf(e.Builder, "\n[%d] %s\n", number, command)
	}
	if !s.Began.IsZero() {
		line("ran on %s at %s, for %s", naming.Quote(s.Site), s.Began.Local().Format(time.RFC3339), cost(s))
	}
	if s.Image != "" {
		line("in the image %s (%s)", naming.Quote(s.Image), naming.Quote(s.ImageID))
	}
	if len(s.Env) > 0 {
		line("with %s", naming.Quote(s.Env...))
	}
	if _, err := os.Stat(s.Log); err == nil {
		line("log: %s", naming.Quote(localpath.Short(s.Log)))
	}
	for _, in := range s.Inputs {
		if in.Name == "" {
			line("read %s", e.describe(in))
		} else {
			line("read %s: %s", naming.Quote(in.Name), e.describe(in))
		}
	}
	for _, used := range s.Implicit {
		if e.state(used) == "changed" {
			line("used %s, which has changed since", naming.Quote(localpath.Short(used.Path)))
		}
	}
}

func cost(s flow.Success) string {
	text := s.Took.Round(time.Millisecond).String()
	if s.PeakMemory > 0 {
		text += ", with a peak memory of " + resources.FormatMemory(s.PeakMemory)
	}
	return text
}

// describe returns a file's path, origin and state. It gives the file's maker a number, unless that has one.
func (e *explanation) describe(m flow.Mention) string {
	origin := "an input"
	if m.MakerUnknown {
		origin = "made by a stage that does not name it"
	} else if m.Maker != "" {
		if e.numbers[m.Maker] == 0 {
			e.makers = append(e.makers, m.Maker)
			e.numbers[m.Maker] = len(e.makers)
		}
		origin = fmt.Sprintf("made by [%d]", e.numbers[m.Maker])
	}
	details := e.state(m)
	if m.Folder {
		details += fmt.Sprintf(", a folder with the digest %.12s", m.Digest)
	} else if m.Digest != "" {
		details += fmt.Sprintf(", sha256 %.12s", m.Digest)
	}
	return fmt.Sprintf("%s, %s (%s)", naming.Quote(localpath.Short(m.Path)), origin, details)
}

func (e *explanation) state(m flow.Mention) string {
	version := [2]string{m.Path, cmp.Or(m.Digest, m.Maker)}
	if e.states[version] == "" {
		e.states[version] = m.State()
	}
	return e.states[version]
}
