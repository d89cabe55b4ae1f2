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

	"github.com/tarai/tarai/flow/internal/executor"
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
	// CleanEnv keeps the environment of that machine from the app, except for PATH and the list of its GPUs.
	CleanEnv bool
	// Dir is the folder in which the program starts, by its name in the app's folder. If it is set, a program with a
	// relative path is looked for there. The default is the app's [WorkFolder], or else the app's folder itself.
	Dir string
	// In is the files that the app reads, and Out the files that it must write, by their names in its folder.
	// An input may be inside an output folder.
	In, Out Files
	// InSets and OutSets are sets of files, by the name of a subfolder of the app's folder. The app starts
	// once each input set has closed, and finds all of the set's files in its subfolder. Every file that the
	// app writes in an output set's subfolder is added to that set.
	InSets, OutSets FileSets
	// Stdin and Stdout, if not nil, are an input and an output for the app's standard streams.
	Stdin, Stdout *File
	// Streams connects the standard streams to files that have names of their own in the app's folder.
	Streams Streams
	// SuccessStatuses are the exit statuses with which the app succeeds. The default is 0 alone.
	SuccessStatuses []int
	// Always makes the app run even if an earlier run has its result. The apps that read its outputs are still skipped
	// if those come out the same.
	Always bool

	// Cores, Memory and Resources are reserved for the app while it runs. Like Name and TimeLimit, they can be
	// changed without making it run again. To tell the program how many cores it has, use the constant [Cores].
	Cores     int            // zero means one
	Memory    int64          // in bytes, such as 4 * flow.GiB
	Resources map[string]int // such as {"gpu": 1}; see [Resource]
	// Elastic says which of those needs are only wishes.
	Elastic Elastic
	// Container, if not nil, is the container in which the command runs.
	Container *Container
	// TimeLimit, if not zero, ends an attempt that takes longer. That attempt fails.
	TimeLimit time.Duration
}

// Streams names the files for an app's standard streams, in the app's folder. Out and Err may be the same file, and
// may be outputs or lie in an output folder. An output stream without a file goes to the app's log.
type Streams struct{ In, Out, Err string }

// Elastic says that an app's Cores or Memory is a wish. If no machine is so large, the app gets as much as the largest
// has, and the run warns once for each kind of app.
type Elastic struct{ Cores, Memory bool }

// These are units for [App.Memory] and [Memory].
const (
	MiB int64 = 1 << 20
	GiB int64 = 1 << 30
)

// Cores stands for the number of an app's cores, anywhere in its Command, its Env or a [Literal]:
//
//	flow.App{Command: []string{"sort", "--parallel=" + flow.Cores}, Cores: 4}
//
// A number that is written out is part of the command, so changing it makes the app run again. This one is not.
const Cores = executor.CoresPlaceholder

// Folder stands for the absolute path of an app's folder, anywhere in its Command, its Env or a [Literal]:
//
//	flow.App{Command: []string{"make"}, Env: []string{"HOME=" + flow.Folder}}
//
// The path differs between attempts, and that does not make the app run again. It has only letters, digits and the
// characters "/._-", so it needs no quotes in a shell. If necessary, it leads through a symbolic link.
const Folder = executor.FolderPlaceholder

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

	noContainer bool // its machine could not provide its container
}

func (e *AppError) Error() string { return e.text }

// The names of the standard streams in an app's folder.
const stdinName, stdoutName = ".stdin", ".stdout"

// normalized returns a copy of app that shares no slice or map with it. The copy has a Name, and has Stdin and
// Stdout among its files and in Streams.
func (app App) normalized() (App, error) {
	if app.In[stdinName] != nil || app.Out[stdoutName] != nil {
		return app, fmt.Errorf("the names %s and %s are for Stdin and Stdout", stdinName, stdoutName)
	}
	app.Command, app.Env, app.Resources = slices.Clone(app.Command), slices.Clone(app.Env), maps.Clone(app.Resources)
	app.In, app.Out = withStream(app.In, stdinName, app.Stdin), withStream(app.Out, stdoutName, app.Stdout)
	app.InSets, app.OutSets = maps.Clone(app.InSets), maps.Clone(app.OutSets)
	app.Container = app.Container.clone()
	app.SuccessStatuses = slices.Compact(slices.Sorted(slices.Values(app.SuccessStatuses)))
	if app.Stdin != nil && app.Streams.In != "" || app.Stdout != nil && app.Streams.Out != "" {
		return app, errors.New("one of its streams is given both in Streams, and as Stdin or Stdout")
	}
	if app.Stdin != nil {
		app.Streams.In = stdinName
	}
	if app.Stdout != nil {
		app.Streams.Out = stdoutName
	}
	app.Dir = cmp.Or(app.Dir, app.workFolder())
	if err := app.check(); err != nil {
		return app, err
	}
	// A name often includes that of a file, which may hold any character. It must stay one line of a message.
	app.Name = cmp.Or(strings.TrimSpace(app.Name), app.defaultName())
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
	if err := app.checkCommand(); err != nil {
		return err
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
		} else if file != nil && file.hasEmptyPath() {
			return fmt.Errorf("%q is mapped to an empty path", name)
		} else if out := app.Out[name]; out != nil && out.listed && name != app.workFolder() {
			return errors.New("it has more than one WorkFolder")
		}
	}
	for _, name := range names {
		for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
			isInput := app.In[name] != nil || app.InSets[name] != nil
			if seen[parent] && (!isInput || !app.Out[parent].isFolder()) {
				return fmt.Errorf("%q is inside %q", name, parent)
			}
		}
	}
	for _, name := range []string{app.Streams.In, app.Streams.Out, app.Streams.Err, app.Dir} {
		if name != "" && !isPlain(name) && (name != "." || name != app.Dir) {
			return fmt.Errorf("%q is not a plain name inside its folder", name)
		}
	}
	return nil
}

// workFolder returns the name of the app's WorkFolder in its own folder, or "".
func (app *App) workFolder() (first string) {
	for name, file := range app.Out {
		if file != nil && file.listed && (first == "" || name < first) {
			first = name
		}
	}
	return first
}

func (app *App) needs() resources.Amount {
	return resources.Amount{Cores: app.Cores, Memory: app.Memory, Named: app.Resources}
}

// leastNeeds returns what the app cannot do without.
func (app *App) leastNeeds() resources.Amount {
	return executor.Elastic(app.Elastic).Within(app.needs().ForJob(), resources.Amount{})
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

// isPlain reports whether name is a clean relative path that stays inside its folder.
func isPlain(name string) bool {
	return filepath.IsLocal(name) && path.Clean(name) == name && name != "."
}

func sortedKeys[V any](m map[string]V) []string {
	if len(m) == 0 {
		return nil
	}
	keys := make([]string, 0, len(m))
	for key := range m {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return keys
}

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
