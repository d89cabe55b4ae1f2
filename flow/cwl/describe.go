package cwl

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/tarai/tarai/flow/cwl/internal/document"
	"github.com/tarai/tarai/flow/cwl/internal/value"
)

// This file fills in the fields of File and Directory objects. Between processes, such an object is identified by its
// location, and has no path. A literal, whose content is in the object itself, has a location that begins with
// literalPrefix.

const literalPrefix = "_:"

func isLiteral(file value.Object) bool {
	location := value.String(file, "location")
	return strings.HasPrefix(location, literalPrefix) || location == "" && file["path"] == nil
}

func locationOf(path string) string {
	return (&url.URL{Scheme: "file", Path: filepath.ToSlash(path)}).String()
}

// parseLocation is like url.Parse, but takes "#" and "?" in the location of a local file for parts of its name.
// Expressions often make a location by adding an unescaped name to another.
func parseLocation(location string) (*url.URL, error) {
	name, isFile := strings.CutPrefix(location, "file://")
	if !isFile && strings.Contains(location, "://") {
		return url.Parse(location)
	} else if unescaped, err := url.PathUnescape(name); err == nil {
		name = unescaped
	}
	if isFile {
		name = strings.TrimPrefix(name, "localhost")
	}
	return &url.URL{Scheme: "file", Path: name}, nil
}

// pathOf returns the path of a File or Directory that is not a literal. It downloads a file that is on the web.
func (r *run) pathOf(ctx context.Context, file value.Object) (string, error) {
	location := value.String(file, "location")
	if location == "" {
		return filepath.Abs(strings.TrimPrefix(value.String(file, "path"), "file://"))
	}
	u, err := parseLocation(location)
	switch {
	case err != nil:
		return "", err
	case (u.Scheme == "http" || u.Scheme == "https") && !value.IsDirectory(file):
		return r.downloads.pathOf(ctx, u)
	case u.Scheme != "file":
		return "", fmt.Errorf("%w: %s is neither local nor a file on the web, so download it first", ErrUnsupported, u.Redacted())
	}
	return filepath.Abs(filepath.FromSlash(u.Path))
}

// nodeOf returns what a File or Directory that is not a literal stands for.
func (r *run) nodeOf(ctx context.Context, file value.Object) (node, error) {
	path, err := r.pathOf(ctx, file)
	if err != nil {
		return node{}, err
	}
	return r.files.stat(path)
}

// describe returns a function for value.MapAllFiles that checks a File or Directory, and fills in its location, its
// names and its size.
func (r *run) describe(ctx context.Context) func(value.Object) (value.Object, error) {
	return func(file value.Object) (value.Object, error) {
		if err := checkFileLists(file); err != nil {
			return nil, err
		} else if isLiteral(file) {
			return file, describeLiteral(file)
		}
		path, err := r.pathOf(ctx, file)
		if err != nil {
			return nil, err
		}
		n, err := r.files.stat(path)
		if err != nil {
			return nil, err
		} else if n.class() != file["class"] {
			return nil, fmt.Errorf("%s is given as a %s, but it is a %s", path, file["class"], n.class())
		}
		return file, describeNode(file, path, n)
	}
}

// checkFileLists returns an error unless a file's secondary files and listing are lists of files.
func checkFileLists(file value.Object) error {
	for _, field := range []string{"secondaryFiles", "listing"} {
		if file[field] != nil && !isFileList(file[field]) {
			return fmt.Errorf("the field %s of a %s must be a list of Files and Directories", field, file["class"])
		}
	}
	return nil
}

// newFile returns the object for the node at path.
func newFile(path string, n node) (value.Object, error) {
	file := value.Object{"class": n.class()}
	return file, describeNode(file, path, n)
}

func describeNode(file value.Object, path string, n node) error {
	if file["location"] = locationOf(path); !n.folder {
		file["size"] = n.size
	}
	if n.sha1 != "" {
		file["checksum"] = "sha1$" + n.sha1
	}
	return nameFile(file, filepath.Base(path))
}

// describeLiteral gives a literal a location and a default name that follow from its content, so that they are the
// same in every run.
func describeLiteral(file value.Object) error {
	if contents, ok := file["contents"].(string); ok && !value.IsDirectory(file) {
		file["size"] = int64(len(contents))
	} else if !value.IsDirectory(file) {
		return errors.New("a File needs a location, a path or contents")
	} else if file["listing"] == nil {
		return errors.New("a Directory needs a location, a path or a listing")
	}
	if value.String(file, "location") == "" {
		var content []string
		_, _ = value.MapAllFiles(file, func(part value.Object) (value.Object, error) { // nothing here fails
			content = append(content, value.String(part, "basename"), value.String(part, "contents"))
			return part, nil
		})
		sum := sha256.Sum256(fmt.Appendf(nil, "%q", content))
		file["location"] = fmt.Sprintf("%s%x", literalPrefix, sum[:16])
	}
	return nameFile(file, strings.TrimPrefix(value.String(file, "location"), literalPrefix))
}

// nameFile sets the fields that follow from a file's basename, which is byDefault if it has none. It removes the
// fields that mean something only within one tool.
func nameFile(file value.Object, byDefault string) error {
	name, ok := file["basename"].(string)
	if !ok && file["basename"] != nil {
		return fmt.Errorf("a basename must be a string, and %s is not", brief(file["basename"]))
	} else if name == "" {
		name = byDefault
	}
	if name == "." || name == ".." || name == "" || strings.ContainsAny(name, "\x00/"+string(filepath.Separator)) {
		return fmt.Errorf("%q cannot be a basename, because it is not the plain name of a file", name)
	}
	delete(file, "path")
	delete(file, "dirname")
	setBasename(file, name)
	return nil
}

func setBasename(file value.Object, name string) {
	if file["basename"] = name; !value.IsDirectory(file) {
		ext := path.Ext(strings.TrimLeft(name, "."))
		file["nameroot"], file["nameext"] = strings.TrimSuffix(name, ext), ext
	}
}

// setPath says where a tool finds a file, with its listing and its secondary files.
func setPath(file value.Object, at string) value.Object {
	file = value.With(file, "path", at)
	setBasename(file, path.Base(at))
	file["dirname"] = path.Dir(at) // the standard gives a Directory none, but cwltool does
	for _, part := range []struct{ field, folder string }{{"secondaryFiles", path.Dir(at)}, {"listing", at}} {
		if file[part.field] != nil {
			file[part.field], _ = value.MapFiles(file[part.field], func(f value.Object) (value.Object, error) { // nothing here fails
				return setPath(f, path.Join(part.folder, value.String(f, "basename"))), nil
			})
		}
	}
	return file
}

// loadContents reads a File into its field contents.
func (s *scope) loadContents(file value.Object, version document.Version) error {
	const limit = 64 << 10
	if isLiteral(file) || value.IsDirectory(file) {
		return nil
	}
	n, err := s.nodeOf(s.ctx, file)
	if err != nil {
		return err
	} else if n.size > limit && version >= document.V12 { // earlier versions take the beginning
		return fmt.Errorf("%s has %d bytes, and loadContents reads at most %d", file["basename"], n.size, limit)
	}
	data, err := n.read(s.ctx, limit)
	if err == nil && version >= document.V12 && !utf8.Valid(data) {
		return fmt.Errorf("%s is not UTF-8 text, as loadContents requires", file["basename"])
	}
	file["contents"] = strings.ToValidUTF8(string(data), "\uFFFD")
	return err
}

// loadListing gives a Directory a listing of the given depth, unless it has one.
func (s *scope) loadListing(dir value.Object, depth document.Listing) error {
	return s.loadListingIn(nil, dir, depth)
}

func (s *scope) loadListingIn(outer []node, dir value.Object, depth document.Listing) (err error) {
	if depth != document.ShallowListing && depth != document.DeepListing || !value.IsDirectory(dir) {
		return nil
	}
	if dir["listing"] == nil {
		n, err := s.nodeOf(s.ctx, dir)
		if err != nil {
			return err
		} else if outer, err = enter(outer, n); err != nil {
			return err
		} else if dir["listing"], err = s.list(n); err != nil {
			return err
		}
	}
	if depth == document.DeepListing {
		dir["listing"], err = value.MapFiles(dir["listing"], func(child value.Object) (value.Object, error) {
			return child, s.loadListingIn(outer, child, depth)
		})
	}
	return err
}

// list returns the Files and Directories in a folder.
func (r *run) list(folder node) ([]any, error) {
	names, err := folder.children()
	if err != nil {
		return nil, err
	}
	listing := make([]any, len(names))
	for i, name := range names {
		path := filepath.Join(folder.path, name)
		n, err := r.files.stat(path)
		if err != nil {
			return nil, err
		} else if listing[i], err = newFile(path, n); err != nil {
			return nil, err
		}
	}
	return listing, nil
}
