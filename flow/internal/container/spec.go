package container

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A Spec describes a job's container. It has the fields of flow.Container, which documents them. The field names of
// Spec and [Source] are a wire format.
type Spec struct {
	Image    string
	Source   Source
	Mounts   map[string]string
	Network  bool
	Optional bool
}

// A Source says how to get an image that a machine lacks. At most one of its fields may be set. If none is, the image
// is pulled from its registry.
type Source struct {
	Pull       string // the name under which to pull it
	Load       string // the URL or the absolute path of an archive that "docker save" wrote
	Import     string // the URL or the absolute path of a tar archive of a root file system
	Dockerfile string // the text of a Dockerfile, which is built in an empty folder
	Installed  bool   // it is never fetched
}

// archive returns the location of the archive from which the image is made, or "".
func (s Source) archive() string { return s.Load + s.Import }

// isMade reports whether the image is made on each machine, and not pulled.
func (s Source) isMade() bool { return s.archive() != "" || s.Dockerfile != "" }

// Check returns an error if s is not valid.
func (s *Spec) Check() error {
	from := s.Source
	ways := []bool{from.Pull != "", from.Load != "", from.Import != "", from.Dockerfile != "", from.Installed}
	if len(slices.DeleteFunc(ways, func(set bool) bool { return !set })) > 1 {
		return errors.New("its image has more than one source")
	} else if s.Image == "" && s.Source.Pull == "" && !s.Source.isMade() {
		return errors.New("its container has no image")
	} else if at := s.Source.archive(); at != "" && !IsURL(at) && !filepath.IsAbs(at) {
		return fmt.Errorf("the archive %q of its image is neither an HTTP URL nor an absolute path", at)
	}
	for _, name := range []string{s.Image, s.Source.Pull} {
		if name != "" && !isSIF(name) && (name[0] == '-' || strings.ContainsFunc(name, isNotInNames)) {
			return fmt.Errorf("%q is not the name of an image", name)
		}
	}
	names := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(s.Mounts)) {
		at := s.Mounts[name]
		if !filepath.IsLocal(name) || path.Clean(name) != name {
			return fmt.Errorf("the mount %q is not a plain name inside its folder", name)
		} else if !path.IsAbs(at) || path.Clean(at) != at || at == "/" {
			return fmt.Errorf("%q cannot be mounted at %q, which is not a clean absolute path below /", name, at)
		} else if other := names[at]; other != "" {
			return fmt.Errorf("both %q and %q are mounted at %q", other, name, at)
		}
		names[at] = name
	}
	return nil
}

func isNotInNames(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }

// IsURL reports whether the location of an archive is on the web.
func IsURL(location string) bool {
	return strings.HasPrefix(location, "http://") || strings.HasPrefix(location, "https://")
}

// isSIF reports whether an image's name is the path of a file in Apptainer's format.
func isSIF(name string) bool { return filepath.IsAbs(name) && strings.HasSuffix(name, ".sif") }

// IsPinned reports whether the name under which the image is pulled has a digest, and so identifies its content.
func (s *Spec) IsPinned() bool { return strings.Contains(s.Name(), "@sha256:") }

// Name returns what messages call the image.
func (s *Spec) Name() string {
	switch {
	case s.Image != "":
		return s.Image
	case s.Source.Dockerfile != "":
		return "from a Dockerfile"
	}
	return s.Source.Pull + redacted(s.Source.archive())
}

// KeyParts returns all that a command's result may depend on, apart from the content of the image. Journals store
// their hash, so they must not change.
func (s *Spec) KeyParts() []string {
	from := s.Source
	parts := []string{s.Image, from.Pull, from.Load, from.Import, from.Dockerfile, strconv.FormatBool(s.Network)}
	for _, name := range slices.Sorted(maps.Keys(s.Mounts)) {
		parts = append(parts, "mount", name, s.Mounts[name])
	}
	return parts
}
