// Package steprecord defines what the journal stores about the steps of recipes. Package recipe writes the
// records, and package flow reads them through an [Index], to explain files and to clean up.
//
// A step is one stage in the run of a recipe for one name. Each record of that run is stored under
// Prefix + RUN + "/" + LABEL, where RUN is a hash of the recipe's path and the name.
package steprecord

import "time"

const (
	// Prefix begins the key of every record.
	Prefix = "recipe/"
	// FinishedLabel holds an empty record once every step of a name has ended, and every final step has
	// succeeded.
	FinishedLabel = "finished"
	// EndingLabel holds the files that a name's run made or deleted, and that no single step recorded.
	EndingLabel = "ending"
)

// Version is the version of the records that are written now. Those of version 0 have no files or variables,
// and those of version 2 have no [Description].
const Version = 3

// A Step is the record of one step. Its JSON field names are a stored format.
type Step struct {
	Version int    `json:"version,omitempty"`
	Sum     string `json:"sum"` // the stage's sum when it ran
	Failed  bool   `json:"failed,omitempty"`
	Running bool   `json:"running,omitempty"` // the step has not ended; Files lists the inputs that it may delete
	Chunks  int    `json:"chunks,omitempty"`  // what the count printed

	Variables map[string]string `json:"variables,omitempty"` // the digest of each variable's value
	Files     []File            `json:"files,omitempty"`
	Opaque    bool              `json:"opaque,omitempty"` // the command may use files that it does not name

	Description
}

// A Description is the part of a record that is for people. Whether a step runs again does not depend on it.
type Description struct {
	Name    string `json:"name,omitempty"`    // the stage and the name
	Command string `json:"command,omitempty"` // as the user wrote it, with the name filled in; a long one is cut short
	// Folder is where the command ran. It is relative to the journal's root, unless it is outside that.
	Folder string `json:"folder,omitempty"`

	// These are zero in a record that was upgraded from an earlier version.
	Site       string        `json:"site,omitempty"`
	Began      time.Time     `json:"began,omitzero"`
	Took       time.Duration `json:"took,omitempty"`
	PeakMemory int64         `json:"peak,omitempty"`
	Log        string        `json:"log,omitempty"` // relative to the journal's folder
}
