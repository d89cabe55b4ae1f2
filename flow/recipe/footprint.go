package recipe

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/tarai/tarai/internal/shared/localpath"
)

// A footprint lists the files that a command names, as far as that can be known without running it. Any word
// may be a file, so most of the listed paths turn out not to exist.
type footprint struct {
	mentions []mention // in the command's order
	opaque   bool      // it may use other files: it runs a script, or has words that cannot be evaluated
}

// A mention is one use of a path in a command. If its access has the bit matches, the path is a pattern.
type mention struct {
	path   string
	access access
}

// An access is a set of things that a command may do with a file. Submissions store its values.
type access uint16

const (
	prints   access = 1 << iota // prints its name, as echo does
	reads                       // reads it, or needs it in some other way
	writes                      // writes a result to it
	replaces                    // replaces it before any read, so its old content does not matter
	appends                     // appends to it
	logs                        // sends standard error to it
	removes                     // removes it, or moves it away
	tests                       // tests whether it exists
	matches                     // names it through a pattern
	runs                        // runs it as a program
)

func (a access) has(anyOf access) bool { return a&anyOf != 0 }

// A tracer computes a footprint. It walks a command's syntax tree, and follows its variables, loops and
// changes of folder.
type tracer struct {
	footprint
	*workspace
	position
	assigned map[string]expand.Variable
	unknown  map[string]bool // variables whose values cannot be known without running the command
	earlier  []position      // for "cd -" and popd
	unsure   bool            // the current word depends on something unknown
	budget   int             // limits nodes in loops and nested scripts, and the extra fields of words
	textLeft int             // limits the bytes of expanded words; a nested word counts at each level
	looping  int             // how many loops and nested scripts the walk is in
	nested   int             // how many of those are nested scripts
}

// A position is the current folder of a command.
type position struct {
	folder string // relative to the workspace, or absolute
	lost   bool   // a "cd" went to a folder that cannot be evaluated
}

// trace returns the footprint of a command.
func (w *workspace) trace(tree *syntax.File, name string) footprint {
	t := &tracer{workspace: w, assigned: map[string]expand.Variable{}, unknown: map[string]bool{}, budget: 1 << 18, textLeft: 2 * maxJoinBytes}
	t.assign(nameVariable, name)
	t.walk(tree.Stmts)
	return t.footprint
}

func (t *tracer) walk(stmts []*syntax.Stmt) {
	for _, stmt := range stmts {
		syntax.Walk(stmt, t.visit)
	}
}

func (t *tracer) walkSubshell(stmts []*syntax.Stmt) {
	here, earlier := t.position, t.earlier
	t.earlier = nil // so that the subshell's appends cannot overwrite the saved slice
	t.walk(stmts)
	t.position, t.earlier = here, earlier
}

func (t *tracer) visit(n syntax.Node) bool {
	if t.looping > 0 {
		if t.budget--; t.budget < 0 {
			t.opaque = true
			return false
		}
	}
	switch n := n.(type) {
	case *syntax.Subshell:
		t.walkSubshell(n.Stmts)
		return false
	case *syntax.CmdSubst:
		t.walkSubshell(n.Stmts)
		return false
	case *syntax.ForClause:
		return !t.unroll(n)
	case *syntax.Assign:
		if t.unsure = false; n.Name != nil && !n.Naked && n.Name.Value != nameVariable {
			var value string
			t.evaluate(n.Value, func(c *expand.Config) (err error) { value, err = expand.Literal(c, n.Value); return err })
			t.unsure = t.unsure || n.Append || n.Array != nil || n.Index != nil
			t.assign(n.Name.Value, value)
			t.add(mention{value, prints})
		}
	case *syntax.CallExpr:
		t.call(n.Args)
	case *syntax.Redirect:
		t.redirect(n)
	case *syntax.UnaryTest:
		if word, ok := n.X.(*syntax.Word); ok {
			t.addAll(t.fields(word), reads|tests)
		}
	}
	return true
}

// unroll walks the body of a for loop once for each item. It reports false for a C-style loop, which has no
// list of items.
func (t *tracer) unroll(loop *syntax.ForClause) bool {
	over, ok := loop.Loop.(*syntax.WordIter)
	if !ok {
		return false
	}
	items := t.fields(over.Items...)
	t.addAll(items, prints)
	t.looping++
	for _, item := range items {
		values := []string{item.path}
		if item.access.has(matches) && t.folder == "" {
			t.add(mention{item.path, reads | matches})
			values = t.glob(item.path)
		}
		for _, value := range values {
			t.unsure = value == ""
			t.assign(over.Name.Value, value)
			t.walk(loop.Do)
		}
	}
	t.looping--
	for _, word := range over.Items {
		syntax.Walk(word, t.visit)
	}
	return true
}

var (
	interpreters     = regexp.MustCompile(`^(\.|source|eval|xargs|find|make|python[\d.]*|perl|ruby|node|Rscript|julia)$`)
	forceOption      = regexp.MustCompile(`^(-[a-zA-Z]*f[a-zA-Z]*|--force)$`)
	targetOption     = regexp.MustCompile(`^(-[a-zA-Z]*t|--target)`)
	deletingPrograms = []string{"mv", "unlink", "gzip", "gunzip", "pigz", "bgzip", "bzip2", "bunzip2", "xz", "unxz"}
)

// call adds the mentions of a simple command. It knows how common programs treat their arguments, and assumes
// that any other program may read and write each argument.
func (t *tracer) call(words []*syntax.Word) {
	args := t.fields(words...)
	if len(args) == 0 {
		return
	}
	t.program(args[0].path)
	program, args := path.Base(args[0].path), args[1:]
	given := func(is func(string) bool) bool {
		return slices.ContainsFunc(args, func(arg mention) bool { return is(arg.path) })
	}
	switch {
	case program == "true" || program == "false" || program == ":" || program == "sleep" || program == "exit":
	case program == "cd" || program == "pushd" || program == "popd":
		t.changeFolder(program, args)
	case program == "read":
		for _, arg := range args {
			t.unknown[arg.path] = true
		}
	case program == "echo" || program == "printf" || program == "basename" || program == "dirname":
		t.addAll(args, prints)
	case program == "test" || program == "[":
		t.addAll(args, reads|tests)
	case program == "mkdir":
		t.addAll(args, writes|replaces)
	case program == "rm" && given(forceOption.MatchString):
		t.addAll(args, removes|replaces)
	case program == "rm":
		t.addAll(args, removes|reads)
	case program == "tee" && given(func(arg string) bool { return arg == "-a" }):
		t.addAll(args, appends)
	case isShell(program) && len(args) > 1 && codeOption.MatchString(args[0].path):
		t.nestedScript(args[1].path)
		t.addAll(args[2:], reads|writes)
	case program == "cp" && t.endsWithNewName(args):
		t.addAll(args[:len(args)-1], reads)
		t.addAll(args[len(args)-1:], writes|replaces)
	case program == "mv" && t.endsWithNewName(args):
		t.addAll(args[:len(args)-1], reads|writes|removes)
		t.addAll(args[len(args)-1:], writes|replaces)
	case slices.Contains(deletingPrograms, program):
		t.addAll(args, reads|writes|removes)
	default:
		t.opaque = t.opaque || isShell(program) || interpreters.MatchString(program)
		t.addAll(args, reads|writes)
		for _, arg := range args {
			t.addEmbeddedPaths(arg.path)
		}
	}
}

func (t *tracer) changeFolder(program string, args []mention) {
	target, left, last := "", t.position, len(t.earlier)-1
	if len(args) > 0 {
		target = args[len(args)-1].path
	}
	switch {
	case (program == "popd" || target == "-") && last >= 0:
		t.position, t.earlier = t.earlier[last], t.earlier[:last]
	case target == "" || target == "-":
		t.lost = true
	default:
		t.position = position{t.locate(target), t.lost && !filepath.IsAbs(target)}
	}
	if program != "popd" {
		t.earlier = append(t.earlier, left)
	}
}

// endsWithNewName reports whether the last argument of cp or mv is the file to create, and not a folder or a
// source.
func (t *tracer) endsWithNewName(args []mention) bool {
	if len(args) < 2 || slices.ContainsFunc(args, func(arg mention) bool { return targetOption.MatchString(arg.path) }) {
		return false
	}
	last := args[len(args)-1].path
	return !strings.HasSuffix(last, "/") && !localpath.IsFolder(t.locate(last))
}

// nestedScript walks the script of "sh -c".
func (t *tracer) nestedScript(script string) {
	const deepest = 8 // a script in a variable can run itself
	tree, err := defaultShell.parse(script)
	if err != nil || t.nested == deepest {
		t.opaque = true
		return
	}
	t.nested, t.looping = t.nested+1, t.looping+1
	t.walkSubshell(tree.Stmts)
	t.nested, t.looping = t.nested-1, t.looping-1
}

// program adds the file that a command runs, unless it is in one of the system's standard folders.
func (t *tracer) program(name string) {
	if !strings.Contains(name, "/") {
		name = t.lookPath(name)
	}
	if name != "" && !slices.Contains([]string{"/bin", "/sbin", "/usr/bin", "/usr/sbin"}, path.Dir(name)) {
		t.add(mention{name, reads | runs})
		t.opaque = true
	}
}

func (t *tracer) redirect(r *syntax.Redirect) {
	switch r.Op {
	case syntax.RdrIn:
		t.addAll(t.fields(r.Word), reads)
	case syntax.RdrInOut:
		t.addAll(t.fields(r.Word), reads|writes)
	case syntax.AppOut, syntax.AppAll:
		t.addAll(t.fields(r.Word), appends)
	case syntax.RdrOut, syntax.RdrClob, syntax.RdrAll:
		if r.N != nil && r.N.Value == "2" {
			t.addAll(t.fields(r.Word), logs|replaces)
		} else {
			t.addAll(t.fields(r.Word), writes|replaces)
		}
	case syntax.Hdoc, syntax.DashHdoc:
		var text string
		t.evaluate(r.Hdoc, func(c *expand.Config) (err error) { text, err = expand.Document(c, r.Hdoc); return err })
		t.addEmbeddedPaths(text)
	}
}

// addEmbeddedPaths adds the file names that may be embedded in a word, as in -ifile, I=file, a,b or a script
// for another program.
func (t *tracer) addEmbeddedPaths(word string) {
	if len(word) > 2 && word[0] == '-' && word[1] != '-' {
		t.add(mention{word[2:], reads | writes})
	}
	for piece := range strings.FieldsFuncSeq(word, func(r rune) bool { return strings.ContainsRune(" \t\n'\"(),;:=@<>|&", r) }) {
		if piece != word {
			t.add(mention{piece, reads | writes})
		}
	}
}

func (t *tracer) addAll(fields []mention, a access) {
	for _, field := range fields {
		t.add(mention{field.path, field.access | a})
	}
}

func (t *tracer) add(m mention) {
	const longestPath = 4096
	if m.path == "" || len(m.path) > longestPath || t.lost && !filepath.IsAbs(m.path) {
		return
	}
	m.path = t.locate(m.path)
	for _, changing := range []string{"/dev/", "/proc/", "/sys/"} {
		if strings.HasPrefix(m.path, changing) && !strings.HasPrefix(m.path, "/dev/shm/") {
			return
		}
	}
	t.mentions = append(t.mentions, m)
}

// locate returns the normal form of a path that the command uses. A path inside the workspace is made
// relative to it, so that the workspace can be moved.
func (t *tracer) locate(name string) string {
	if !filepath.IsAbs(name) && t.folder != "" {
		name = t.folder + string(os.PathSeparator) + name
	}
	if !leavesLink(name) {
		name = filepath.Clean(name)
	}
	return strings.TrimPrefix(name, t.dir+string(os.PathSeparator))
}

// leavesLink reports whether a path has ".." after a symbolic link, where it does not cancel the element
// before it. locate removes every other "..", because the folder before it may not exist until the command
// creates it.
func leavesLink(name string) bool {
	if !strings.Contains(name, "..") {
		return false
	}
	folder := ""
	if filepath.IsAbs(name) {
		folder = "/"
	}
	for element := range strings.SplitSeq(name, "/") {
		if element == ".." {
			if info, err := os.Lstat(folder); err == nil && info.Mode()&os.ModeSymlink != 0 {
				return true
			}
		}
		folder = filepath.Join(folder, element)
	}
	return false
}
