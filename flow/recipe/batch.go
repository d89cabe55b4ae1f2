package recipe

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/tarai/tarai/flow/internal/estimate"
	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/journal"
	"github.com/tarai/tarai/internal/shared/localpath"
	"github.com/tarai/tarai/internal/shared/naming"
)

// A batch is the state of one call of Run or Preview.
type batch struct {
	*Recipe
	*workspace
	opts Options

	journal      *journal.Journal
	journalDir   string                            // absolute, and without symbolic links
	id           string                            // identifies the recipe and the workspace in the journal
	folder       string                            // the workspace, as steprecord.Description.Folder has it
	lastOldWrite executor.Stamp                    // the journal's stamp before its upgrade; see upgrade.go
	submitted    map[string]map[string]*submission // those of earlier runs, by the name's prefix and the step's label

	// Only Run sets these.
	executor *executor.Executor
	times    *estimate.Times

	reporting sync.Mutex // guards progress and unfit, and serialises calls of opts.Report
	progress  *progress
	unfit     []unfitStage

	refreshing sync.Mutex
	refreshed  map[string]any // changes to the journal that can wait; see refresh
}

// openBatch opens the journal, which the caller must close. With readOnly, writes to the journal do nothing.
func (r *Recipe) openBatch(opts Options, readOnly bool) (b *batch, err error) {
	b = &batch{Recipe: r, opts: opts, workspace: new(workspace), refreshed: map[string]any{}}
	if b.env, err = newEnvironment(opts.Env, r.stages); err != nil {
		return nil, err
	}
	if b.dir, err = os.Getwd(); err != nil {
		return nil, err
	}
	dir := cmp.Or(opts.Dir, naming.DefaultDir)
	if readOnly {
		b.journal, err = journal.Peek(dir)
	} else {
		b.journal, err = journal.Open(dir, false)
	}
	if err != nil {
		return nil, err
	}
	b.env.stored = b.journal.Root().StoredText
	if err := cmp.Or(b.locate(dir), b.loadLastOldWrite(), b.loadSubmissions()); err != nil {
		return nil, errors.Join(err, b.journal.Close())
	}
	b.findShared()
	b.findUnfit()
	return b, nil
}

// locate sets b.journalDir, b.folder and b.id. The last two stay the same when the project is moved.
func (b *batch) locate(journalDir string) error {
	here, errHere := naming.CanonicalPath("./") // unlike b.dir, this has no symbolic links
	spelled, errSpelled := naming.CanonicalPath(filepath.Clean(journalDir))
	resolved, errResolved := naming.CanonicalPath(journalDir + "/")
	if err := cmp.Or(errHere, errSpelled, errResolved); err != nil {
		return err
	}
	root := b.journal.Root()
	if b.journalDir, b.folder = resolved, cmp.Or(localpath.Relative(root.Dir(), here), here); b.folder == "." {
		b.folder = ""
	}

	path := b.path
	if filepath.IsAbs(path) {
		path = cmp.Or(localpath.Relative(b.dir, path), path)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(here, path)
	}
	relative := localpath.Relative(here, path)
	if spelled == filepath.Join(here, naming.DefaultDir) {
		b.id = cmp.Or(relative, root.StoredPath(path))
	} else {
		b.id = executor.Key(root.StoredPath(here), root.StoredPath(path))
	}
	if relative != "" || filepath.IsAbs(b.path) {
		return nil
	}
	// A recipe such as "../align.json" may move together with the workspace, so it keeps its first id.
	key := firstIDKey + executor.Key(b.folder, b.path)
	first, err := journal.Get[rawPath](b.journal, key)
	if first != nil || err != nil {
		b.id = string(*cmp.Or(first, new(rawPath)))
		return err
	}
	return b.journal.Put(map[string]any{key: rawPath(b.id)})
}

// firstIDKey begins the keys that hold the ids of recipes outside the workspace.
const firstIDKey = "recipe-id/"

func (b *batch) report(o Outcome) {
	b.reporting.Lock()
	defer b.reporting.Unlock()
	if b.progress.add(o); b.opts.Report != nil {
		b.opts.Report(o)
	}
}
