package document

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// An address is where a file is: on this machine, or at a URL.
type address struct {
	path   string   // absolute and clean; empty if the file is remote
	remote *url.URL // without a fragment
	name   string   // for messages
	stdin  bool     // the file is standard input, and path only gives it a folder
}

// addressOf returns the address of a path or a URL that the user has given.
func addressOf(name string) (address, error) {
	if hasScheme(name) {
		return address{}.resolve(name)
	}
	path, err := filepath.Abs(name)
	return address{path: path, name: name}, err
}

// hasScheme reports whether a reference is an absolute URL. Other names with a colon are taken for those of files.
func hasScheme(reference string) bool {
	scheme, rest, _ := strings.Cut(reference, ":")
	return !strings.Contains(scheme, "/") && (strings.HasPrefix(rest, "//") || scheme == "file" && rest != "")
}

// resolve returns the address of a URL reference that is written in the file at a. In the name of a local file, "#"
// and "?" are ordinary characters, and so is a "%" that begins no escape.
func (a address) resolve(reference string) (address, error) {
	if reference == "" {
		return a, nil
	}
	path, isFile := strings.CutPrefix(reference, "file:")
	if !isFile && (a.remote != nil || hasScheme(reference)) {
		u, err := cmp.Or(a.remote, &url.URL{}).Parse(reference)
		if err != nil {
			return address{}, err
		}
		return address{remote: u, name: u.Redacted()}, nil
	}
	if rest, hasHost := strings.CutPrefix(path, "//"); isFile && hasHost {
		if path = strings.TrimPrefix(rest, "localhost"); strings.HasPrefix(path, "/") && filepath.IsAbs(path[1:]) {
			path = filepath.Clean(path[1:]) // it begins with a drive letter
		} else if !filepath.IsAbs(path) && !strings.HasPrefix(path, "/") {
			return address{}, fmt.Errorf("%s names another host; a local URL begins with file:///", reference)
		}
	}
	if unescaped, err := url.PathUnescape(path); err == nil {
		path = unescaped
	}
	return a.join(path), nil
}

// resolvePath is like resolve for the field path of a File or a Directory. The standard makes that a plain path, but
// cwltool reads it as a URL reference, so escapes count unless there is a file with the very name.
func (a address) resolvePath(path string) (address, error) {
	if a.remote == nil && !hasScheme(path) && strings.Contains(path, "%") {
		plain := a.join(path)
		if _, err := os.Lstat(plain.path); err == nil {
			return plain, nil
		}
	}
	return a.resolve(path)
}

// join returns the address of a path that is absolute, or relative to the folder of the local file at a.
func (a address) join(path string) address {
	if filepath.IsAbs(path) || strings.HasPrefix(path, "/") {
		return address{path: filepath.Clean(path), name: path}
	}
	return address{
		path: filepath.Join(filepath.Dir(a.path), path),
		name: filepath.Join(filepath.Dir(a.name), path),
	}
}

// location returns a as an absolute, escaped URL.
func (a address) location() string {
	if a.remote != nil {
		return a.remote.String()
	}
	return (&url.URL{Scheme: "file", Path: filepath.ToSlash(a.path)}).String()
}
