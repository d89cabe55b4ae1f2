package flow

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tarai/tarai/flow/internal/journal"
	"github.com/tarai/tarai/flow/internal/publish"
)

// These are the prefixes of the journal's keys. Each comment gives the rest of the key, and the value.
// docs/journal.md describes the format.
const (
	successKey   = "app/"       // an execution's key: a Success
	listingKey   = "listing/"   // an execution's key: the executor.Listing of its work folder
	publishedKey = "published/" // a path: the publish.Record of what Publish last put there
	makerKey     = "file/"      // a path: the key of the success that last produced the file
	outputKey    = "output/"    // a path: a namedOutput
	folderKey    = "folder/"    // a path: the entries that apps put in a named folder; see namedfolder.go
	digestKey    = "digest/"    // a path: a cachedDigest
	obsoleteKey  = "obsolete/"  // an execution's key: true, if removeObsolete should consider its success
	runKey       = "run/"       // a flow, a run and a number: keys of executions that the run used; see usage.go
)

// pathKeys are the prefixes that a path follows.
var pathKeys = []string{makerKey, outputKey, folderKey, digestKey, publishedKey}

// The journal holds paths in a form that does not change when the project moves; see [journal.Root]. The rest of
// this package deals in actual paths, and the functions below translate. Only hashes need more: whoever hashes a
// path for the journal must translate it first.

// getByPath returns the record of a path under one of pathKeys, or nil.
func getByPath[T any](j *journal.Journal, prefix, path string) (*T, error) {
	return journal.Get[T](j, prefix+j.Root().StoredPath(path))
}

// scanByPath returns all the records under one of pathKeys, by path.
func scanByPath[T any](j *journal.Journal, prefix string) (map[string]T, error) {
	stored, err := journal.Scan[T](j, prefix)
	records := make(map[string]T, len(stored))
	for key, record := range stored {
		// Leave out what getByPath would not find: a file outside the project, whose folder the project has
		// since replaced.
		if path := j.Root().ActualPath(key); j.Root().StoredPath(path) == key {
			records[path] = record
		}
	}
	return records, err
}

// readSuccess returns the record of the execution with a key, or nil.
func readSuccess(j *journal.Journal, key string) (*Success, error) {
	stored, err := journal.Get[storedSuccess](j, successKey+key)
	if stored == nil || err != nil {
		return nil, err
	}
	return new(stored.success().translated(j.Root().ActualPath, j.Root().ActualTexts)), nil
}

// readSuccesses returns the records of all executions, by key.
func readSuccesses(j *journal.Journal) (map[string]Success, error) {
	successes, err := journal.Scan[Success](j, successKey)
	for key, success := range successes {
		successes[key] = success.translated(j.Root().ActualPath, j.Root().ActualTexts)
	}
	return successes, err
}

// putRecords is [journal.Journal.Put] for keys and successes with actual paths.
func putRecords(j *journal.Journal, changes map[string]any, folders ...string) error {
	return j.Put(storedRecords(j, changes), folders...)
}

func storedRecords(j *journal.Journal, changes map[string]any) map[string]any {
	root, stored := j.Root(), make(map[string]any, len(changes))
	for key, value := range changes {
		for _, prefix := range pathKeys {
			if path, found := strings.CutPrefix(key, prefix); found {
				key = prefix + root.StoredPath(path)
			}
		}
		if success, ok := value.(*Success); ok {
			value = success.translated(root.StoredPath, root.StoredTexts)
		}
		stored[key] = value
	}
	return stored
}

// translated returns a copy of s with its paths, and the texts that may contain paths, translated.
func (s Success) translated(path func(string) string, texts func([]string) []string) Success {
	s.Command, s.Env, s.Log = texts(s.Command), texts(s.Env), path(s.Log)
	for _, list := range []*[]Mention{&s.Inputs, &s.Outputs, &s.Implicit} {
		*list = slices.Clone(*list)
		for i, m := range *list {
			(*list)[i].Name, (*list)[i].Path = path(m.Name), path(m.Path) // the name of a program is its path
		}
	}
	return s
}

// A provenance is all that the journal records of how files were made.
type provenance struct {
	successes map[string]Success        // by key
	makers    map[string]string         // by path, the key of the file's latest maker
	outputs   map[string]namedOutput    // by path
	published map[string]publish.Record // by path
}

func readProvenance(j *journal.Journal) (*provenance, error) {
	successes, errSuccesses := readSuccesses(j)
	makers, errMakers := scanByPath[string](j, makerKey)
	outputs, errOutputs := scanByPath[namedOutput](j, outputKey)
	published, errPublished := scanByPath[publish.Record](j, publishedKey)
	return &provenance{successes, makers, outputs, published}, cmp.Or(errSuccesses, errMakers, errOutputs, errPublished)
}
