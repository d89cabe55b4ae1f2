package journal

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/internal/shared/localpath"
	"github.com/tarai/tarai/internal/shared/naming"
)

const locationKey = "root"

// A location is the journal's record of where its root is and was. Its JSON field names are a stored format.
type location struct {
	Origin rawPath `json:"origin"`
	Last   rawPath `json:"last"`  // where the root was when the journal was last opened for writing
	Inode  uint64  `json:"inode"` // of Last
	// Inside is the journal's folder relative to the root, or "" if it has always been outside the root.
	Inside rawPath `json:"inside,omitempty"`
	// OriginAlias and Alias are the origin and the root as $PWD has spelled them, if that was through a symbolic
	// link. Commands get such paths from the shell and from filepath.Abs.
	OriginAlias rawPath `json:"originAlias,omitempty"`
	Alias       rawPath `json:"alias,omitempty"`
}

// A rawPath is stored with escapes, because JSON would change bytes that are not UTF-8.
type rawPath string

func (p rawPath) MarshalText() ([]byte, error) {
	return []byte(strings.ReplaceAll(url.PathEscape(string(p)), "%2F", "/")), nil
}

func (p *rawPath) UnmarshalText(text []byte) error {
	path, err := url.PathUnescape(string(text))
	*p = rawPath(path)
	return err
}

// A viewpoint is where this process finds the journal and itself.
type viewpoint struct {
	dir     string // the journal's folder, without symbolic links
	current string // the current folder, without symbolic links; "" if it has been removed
	pwd     string // the current folder as $PWD spells it
}

func (j *Journal) viewpoint() (v viewpoint, err error) {
	v.pwd, _ = os.Getwd()
	if v.pwd != "" {
		v.current, _ = filepath.EvalSymlinks(v.pwd)
	}
	v.dir, err = naming.CanonicalPath(filepath.Dir(j.path) + "/")
	return v, err
}

// findRoot sets j.root, and records where the root is now.
func (j *Journal) findRoot() error {
	v, err := j.viewpoint()
	if err != nil {
		return err
	}
	stored, err := get[location](j, locationKey)
	if err != nil {
		return err
	}
	l := *cmp.Or(stored, new(v.newLocation()))
	l.moveTo(l.find(v), v)
	j.root = l.root()
	if stored != nil && *stored == l {
		return nil
	}
	return j.PutLater(map[string]any{locationKey: l}) // it is on disk no later than any record that relies on it
}

// newLocation chooses the root of a new journal. That is the folder that holds ".tarai", and for a journal under
// another name, the current folder.
func (v viewpoint) newLocation() location {
	root := cmp.Or(v.current, v.dir)
	if filepath.Base(v.dir) == naming.DefaultDir && !leadsTo(filepath.Join(root, naming.DefaultDir), v.dir) {
		root = filepath.Dir(v.dir)
	}
	inside := rawPath(localpath.Relative(root, v.dir))
	return location{Origin: rawPath(root), Last: rawPath(root), Inode: inodeOf(root), Inside: inside}
}

// find returns where the root is now. A wrong answer would make jobs run again, but could not make one be
// skipped wrongly, since records are checked against the files that their paths lead to.
func (l *location) find(v viewpoint) string {
	last, around := string(l.Last), ""
	if l.Inside != "" {
		around = without(v.dir, string(l.Inside))
	}
	switch {
	case around != "" && around == v.current:
		return around
	case inodeOf(last) == l.Inode && !l.hasAnotherJournal(v.dir): // at most the journal has moved
		return cmp.Or(resolved(last), last)
	case around != "":
		return around
	case v.current != "" && inodeOf(v.current) == l.Inode: // it was renamed, and keeps its journal elsewhere
		return v.current
	}
	return last
}

// hasAnotherJournal reports whether the last root has a journal that is not the one in dir, which is then a copy.
func (l *location) hasAnotherJournal(dir string) bool {
	own := filepath.Join(string(l.Last), string(l.Inside))
	return l.Inside != "" && resolved(Path(own)) != "" && !leadsTo(own, dir)
}

func (l *location) moveTo(root string, v viewpoint) {
	l.Last, l.Inode = rawPath(root), cmp.Or(inodeOf(root), l.Inode)
	l.Inside = cmp.Or(rawPath(localpath.Relative(root, v.dir)), l.Inside)
	if below := localpath.Relative(root, v.current); below != "" {
		if alias := without(v.pwd, below); alias != root && leadsTo(alias, root) {
			l.Alias = rawPath(alias)
		}
	}
	if !leadsTo(string(l.Alias), root) {
		l.Alias = ""
	}
	if l.Origin == l.Last {
		l.OriginAlias = cmp.Or(l.Alias, l.OriginAlias)
	}
}

func (l *location) root() *Root {
	root := string(l.Last)
	spell := func(origin, now rawPath) spelling {
		return spelling{string(origin), string(now), leadsTo(string(origin), root)}
	}
	spellings := []spelling{spell(l.Origin, l.Last)}
	if l.Alias != l.Origin && l.Alias+l.OriginAlias != "" {
		spellings = append(spellings, spell(cmp.Or(l.OriginAlias, l.Origin), cmp.Or(l.Alias, l.Last)))
	}
	return newRoot(spellings...)
}

// without returns the folder in which the relative path below leads to path, or "" if path does not end so.
func without(path, below string) string {
	if below == "." {
		return path
	}
	if dir, found := strings.CutSuffix(path, string(filepath.Separator)+below); found {
		return filepath.Clean(dir + string(filepath.Separator))
	}
	return ""
}

// resolved returns path without symbolic links, or "" if it leads nowhere.
func resolved(path string) string {
	target, _ := filepath.EvalSymlinks(path)
	return target
}

func leadsTo(path, target string) bool { return path != "" && resolved(path) == target }

// inodeOf returns 0 if there is no such file.
func inodeOf(path string) uint64 {
	stamp, _ := executor.StampOf(path)
	return stamp.Inode
}
