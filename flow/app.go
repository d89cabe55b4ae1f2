package flow

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tarai/tarai/internal/shared/resources"
	"github.com/tarai/tarai/internal/shared/terminal"
)

// An App describes a program to run, with the files that it reads and writes. It runs in a fresh folder that
// holds only its inputs.
//
// An app is assumed to be deterministic: its outputs must follow from its Command, its Env, its inputs, its
// program file, and the files that it names by absolute paths. If an app changes one of its inputs, the run
// fails.
type App struct {
	// Name identifies the app in messages, logs and the timeline, as in "align sample7". Its first word is the
	// app's kind. Apps of one kind are grouped in graphs and totals, and are expected to take similar times.
	// The default is the name of the program.
	Name string
	// Command is the program and its arguments. No shell is involved. If "folder" is a key of InSets, the
	// argument "folder/*" is replaced by all the files of that set, in order of name.
	Command []string
	// Env holds NAME=value pairs that are added to the environment of the machine that runs the app. If it
	// sets PATH, the program is looked for there first, and then on that machine's PATH.
	Env []string
	// In is the files that the app reads, and Out the files that it must write, by their names in its folder.
	In, Out Files
	// InSets and OutSets are sets of files, by the name of a subfolder of the app's folder. The app starts
	// once each input set has closed, and finds all of the set's files in its subfolder. Every file that the
	// app writes in an output set's subfolder is added to that set.
	InSets, OutSets FileSets
	// Stdin and Stdout, if not nil, are an input and an output for the app's standard streams.
	Stdin, Stdout *File

	// Cores, Memory and Resources are reserved for the app while it runs. Like Name and TimeLimit, they can be
	// changed without making it run again. To tell the program how many cores it has, use the constant [Cores].
	Cores     int            // zero means one
	Memory    int64          // in bytes, such as 4 * flow.GiB
	Resources map[string]int // such as {"gpu": 1}; see [Resource]
	// TimeLimit, if not zero, ends an attempt that takes longer. That attempt fails.
	TimeLimit time.Duration
}

// These are units for [App.Memory] and [Memory].
const (
	MiB int64 = 1 << 20
	GiB int64 = 1 << 30
)

// Cores stands for the number of an app's cores, anywhere in its Command or Env:
//
//	flow.App{Command: []string{"sort", "--parallel=" + flow.Cores}, Cores: 4}
//
// A number that is written out is part of the command, so changing it makes the app run again. This one is not.
const Cores = "\x00cores\x00" // no real argument contains a zero byte

// Files maps names in an app's folder to files.
type Files map[string]*File

// FileSets maps the names of subfolders in an app's folder to sets of files.
type FileSets map[string]*FileSet

// An AppError reports that an app failed in its last attempt.
type AppError struct {
	Name       string
	Command    []string
	Site       string // the name of the machine or worker that made the last attempt
	ExitStatus int    // -1 if the program did not start, or a signal ended it
	Stderr     string // the end of its standard error
	Attempts   int    // zero if no machine has what the app needs
	TimedOut   bool   // the last attempt exceeded the app's TimeLimit
	Log        string // the file with all that the last attempt printed
	Folder     string // the last attempt's folder, which is kept until the app succeeds; or empty
	text       string
}

func (e *AppError) Error() string { return e.text }

// The names of the standard streams in an app's folder.
const stdinName, stdoutName = ".stdin", ".stdout"

// normalized returns a copy of app that shares no slice or map with it. The copy has a Name, and lists the
// standard streams among its files.
func (app App) normalized() (App, error) {
	if app.In[stdinName] != nil || app.Out[stdoutName] != nil {
		return app, fmt.Errorf("the names %s and %s are for Stdin and Stdout", stdinName, stdoutName)
	}
	app.Command, app.Env, app.Resources = slices.Clone(app.Command), slices.Clone(app.Env), maps.Clone(app.Resources)
	app.In, app.Out = withStream(app.In, stdinName, app.Stdin), withStream(app.Out, stdoutName, app.Stdout)
	app.InSets, app.OutSets = maps.Clone(app.InSets), maps.Clone(app.OutSets)
	if err := app.check(); err != nil {
		return app, err
	}
	// A name often includes that of a file, which may hold any character. It must stay one line of a message.
	app.Name = cmp.Or(strings.TrimSpace(app.Name), path.Base(app.Command[0]))
	app.Name = terminal.Escape(strings.Join(strings.Fields(app.Name), " "))
	return app, nil
}

func (app *App) kind() string {
	kind, _, _ := strings.Cut(app.Name, " ")
	return kind
}

// withStream returns a copy of files, with a standard stream added under name unless it is nil.
func withStream(files Files, name string, stream *File) Files {
	all := Files{}
	if maps.Copy(all, files); stream != nil {
		all[name] = stream
	}
	return all
}

func (app *App) check() error {
	if len(app.Command) == 0 || app.Command[0] == "" {
		return errors.New("it has no command")
	} else if err := app.checkNeeds(); err != nil {
		return err
	} else if app.Stdin.isFolder() || app.Stdout.isFolder() {
		return errors.New("a folder cannot be its Stdin or Stdout")
	}
	names := slices.Concat(sortedKeys(app.In), sortedKeys(app.Out), sortedKeys(app.InSets), sortedKeys(app.OutSets))
	seen := map[string]bool{}
	for _, name := range names {
		if !isPlain(name) || seen[name] {
			return fmt.Errorf("%q is used twice, or is not a plain name inside its folder", name)
		}
		seen[name] = true
		file, set := cmp.Or(app.In[name], app.Out[name]), cmp.Or(app.InSets[name], app.OutSets[name])
		if file == nil && (set == nil || set.Collection == nil) {
			return fmt.Errorf("%q is nil", name)
		} else if file != nil && file.path == "" && !file.temp {
			return fmt.Errorf("%q is mapped to an empty path", name)
		}
	}
	for _, name := range names {
		for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
			if seen[parent] {
				return fmt.Errorf("%q is inside %q", name, parent)
			}
		}
	}
	return nil
}

func (app *App) needs() resources.Amount {
	return resources.Amount{Cores: app.Cores, Memory: app.Memory, Named: app.Resources}
}

func (app *App) checkNeeds() error {
	// A tiny amount is a number whose unit was forgotten.
	if 0 < app.Memory && app.Memory < MiB {
		return fmt.Errorf("its Memory is only %d bytes: multiply by flow.MiB or flow.GiB", app.Memory)
	} else if app.TimeLimit != 0 && app.TimeLimit < time.Millisecond {
		return fmt.Errorf("its TimeLimit is only %v: give a duration such as 2*time.Hour", app.TimeLimit)
	}
	return app.needs().Check()
}

// withCores returns words, with count in place of [Cores].
func withCores(words []string, count string) []string {
	words = slices.Clone(words)
	for i, word := range words {
		words[i] = strings.ReplaceAll(word, Cores, count)
	}
	return words
}

// asRecorded returns words as the journal shows them. That does not depend on the number of cores.
func asRecorded(words []string) []string { return withCores(words, "${TARAI_CORES}") }

// isPlain reports whether name is a clean relative path that stays inside its folder.
func isPlain(name string) bool {
	return filepath.IsLocal(name) && path.Clean(name) == name && name != "."
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// setOf returns the output set that a name in the app's folder belongs to, and its key in that set. The set
// is nil if there is none.
func (app *App) setOf(name string) (*FileSet, string) {
	for folder, set := range app.OutSets {
		if key, ok := strings.CutPrefix(name, folder+"/"); ok {
			return set, key
		}
	}
	return nil, ""
}
