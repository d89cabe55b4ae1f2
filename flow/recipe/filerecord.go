package recipe

import (
	"net/url"
	"slices"

	"github.com/tarai/tarai/flow/internal/executor"
)

// A fileRecord says what a step did with a file that its command names. Its JSON field names are a stored
// format.
type fileRecord struct {
	Path    rawPath        `json:"path"`
	Fate    fate           `json:"fate"`
	Stamp   executor.Stamp `json:"stamp,omitzero"`    // when the step ended
	Digest  string         `json:"digest,omitempty"`  // only for an input
	Tested  bool           `json:"tested,omitempty"`  // the command tests whether the file exists
	Created bool           `json:"created,omitempty"` // the step wrote all of its content
}

// A fate is what happened to a file during a step. The values are a stored format.
//
// A file is called original if it existed before the name's run began, is unchanged since, and no valid
// record says that a step made it.
type fate string

const (
	input    fate = "input"    // it is original, and the step left it alone
	consumed fate = "consumed" // it was original, and the step deleted it
	used     fate = "used"     // an earlier step made it, and this one left it alone
	altered  fate = "altered"  // an earlier step made it, and this one wrote to it
	deleted  fate = "deleted"  // an earlier step made it, and this one deleted it
	made     fate = "made"     // the step created or replaced it
	logged   fate = "logged"   // the step appended to it, or sent its standard error there
	adopted  fate = "adopted"  // the step ran before files were recorded; see upgrade.go
)

func (f fate) isAny(fates ...fate) bool { return slices.Contains(fates, f) }

// isProduct reports whether the fate shows that the name's own steps made the file.
func (f fate) isProduct() bool { return f.isAny(used, altered, made, logged) }

// A rawPath is stored with escapes, because JSON would change bytes that are not UTF-8.
type rawPath string

func (p rawPath) MarshalText() ([]byte, error) { return []byte(url.PathEscape(string(p))), nil }

func (p *rawPath) UnmarshalText(text []byte) error {
	path, err := url.PathUnescape(string(text))
	*p = rawPath(path)
	return err
}
