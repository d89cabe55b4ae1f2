package steprecord

import (
	"net/url"
	"slices"

	"github.com/tarai/tarai/flow/internal/executor"
)

// A File says what a step did with a file that its command names. Its JSON field names are a stored format.
type File struct {
	Path    Path           `json:"path"` // relative to the step's folder, unless it is outside
	Fate    Fate           `json:"fate"`
	Stamp   executor.Stamp `json:"stamp,omitzero"`    // when the step ended; see StampOf
	Digest  string         `json:"digest,omitempty"`  // only for an input; see DigestOf
	Tested  bool           `json:"tested,omitempty"`  // the command tests whether the file exists
	Created bool           `json:"created,omitempty"` // the step wrote all of its content
}

// A Fate is what happened to a file during a step. The values are a stored format.
type Fate string

// A file is called original if it existed before the name's run began, is unchanged since, and no valid
// record says that a step made it.
const (
	Input    Fate = "input"    // it is original, and the step left it alone
	Consumed Fate = "consumed" // it was original, and the step deleted it
	Used     Fate = "used"     // an earlier step made it, and this one left it alone
	Altered  Fate = "altered"  // an earlier step made it, and this one wrote to it
	Deleted  Fate = "deleted"  // an earlier step made it, and this one deleted it
	Made     Fate = "made"     // the step created or replaced it
	Logged   Fate = "logged"   // the step appended to it, or sent its standard error there
	Adopted  Fate = "adopted"  // the step ran before files were recorded
)

// IsAny reports whether f is one of the fates.
func (f Fate) IsAny(fates ...Fate) bool { return slices.Contains(fates, f) }

// IsProduct reports whether the fate shows that the name's own steps made the file.
func (f Fate) IsProduct() bool { return f.IsAny(Used, Altered, Made, Logged) }

// A Path is stored with escapes, because JSON would change bytes that are not UTF-8.
type Path string

// MarshalText implements [encoding.TextMarshaler].
func (p Path) MarshalText() ([]byte, error) { return []byte(url.PathEscape(string(p))), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *Path) UnmarshalText(text []byte) error {
	path, err := url.PathUnescape(string(text))
	*p = Path(path)
	return err
}
