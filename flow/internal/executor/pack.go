package executor

import (
	"archive/tar"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// PackTree writes a tree to w as a tar archive. Equal trees give equal archives.
func PackTree(w io.Writer, root string) error {
	entries, err := listTree(root)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(w)
	for _, e := range entries {
		if err := packEntry(archive, e); err != nil {
			return err
		}
	}
	return archive.Close()
}

func packEntry(archive *tar.Writer, e treeEntry) error {
	if e.info.IsDir() {
		return archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: e.name + "/", Mode: 0o777})
	} else if e.target != "" {
		return archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: e.name, Linkname: e.target, Mode: 0o777})
	}
	f, err := os.Open(e.path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	header := &tar.Header{Typeflag: tar.TypeReg, Name: e.name, Size: e.info.Size(), Mode: 0o666}
	if isExecutable(e.info) {
		header.Mode = 0o777
	}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	n, err := io.Copy(archive, f)
	if errors.Is(err, tar.ErrWriteTooLong) || err == nil && n < header.Size {
		return fmt.Errorf("%s changed while it was read", e.path)
	}
	return err
}

// leftOutNote is the file in which PackFailedFolder lists what it did not pack.
const leftOutNote = "tarai-left-out.txt"

// PackFailedFolder writes what a failed attempt left in its fresh folder to w, for [UnpackTree]. It packs the
// smallest files first, up to limit bytes in all, and adds a note that lists the others. It omits links that
// lead out of the folder, such as those to the inputs, and anything that cannot be read.
func PackFailedFolder(w io.Writer, dir string, limit int64) error {
	const headerSize = 512
	var entries []treeEntry
	_ = filepath.WalkDir(dir, func(file string, d fs.DirEntry, err error) error {
		if name, _ := filepath.Rel(dir, file); err == nil && name != "." && name != leftOutNote {
			if e, ok := readRemnant(filepath.ToSlash(name), file, d); ok {
				entries = append(entries, e)
			}
		}
		return nil
	})
	sizeOf := func(e treeEntry) int64 {
		if e.info.Mode().IsRegular() {
			return headerSize + e.info.Size()
		}
		return headerSize
	}
	slices.SortStableFunc(entries, func(a, b treeEntry) int { return cmp.Compare(sizeOf(a), sizeOf(b)) }) // a folder stays before its entries
	archive := tar.NewWriter(w)
	for len(entries) > 0 && sizeOf(entries[0]) <= limit {
		if err := packEntry(archive, entries[0]); err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
		limit, entries = limit-sizeOf(entries[0]), entries[1:]
	}
	if len(entries) > 0 {
		note := describeLeftOut(entries)
		if err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: leftOutNote, Size: int64(len(note)), Mode: 0o666}); err != nil {
			return err
		} else if _, err := archive.Write(note); err != nil {
			return err
		}
	}
	return archive.Close()
}

// readRemnant describes an entry of a failed attempt's folder, and reports whether it can be packed.
func readRemnant(name, file string, d fs.DirEntry) (e treeEntry, ok bool) {
	info, err := d.Info()
	e = treeEntry{name: name, path: file, info: info}
	if err != nil || d.Type() != fs.ModeSymlink {
		return e, err == nil && (d.IsDir() || d.Type().IsRegular())
	}
	target, err := os.Readlink(file)
	e.target = filepath.ToSlash(target)
	return e, err == nil && staysInside(e.target, strings.Count(name, "/"))
}

// describeLeftOut lists the last entries, which are the largest.
func describeLeftOut(entries []treeEntry) []byte {
	const listed = 1000
	note := fmt.Appendf(nil, "The folder was too large to bring back from its worker. Files left out: %d. The largest were:\n", len(entries))
	for _, e := range slices.Backward(entries[max(len(entries)-listed, 0):]) {
		note = fmt.Appendf(note, "%10s  %q\n", humanize.IBytes(uint64(e.info.Size())), e.name)
	}
	return note
}

// UnpackTree creates the folder dir from an archive that [PackTree] or [PackFailedFolder] wrote. Its files get
// the permissions that the umask allows. It refuses an entry or a link that leads out of dir. After an error,
// the caller must remove dir.
func UnpackTree(r io.Reader, dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	folders := map[string]bool{".": true}
	for archive := tar.NewReader(r); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		// An entry's parent must be a real folder. Otherwise its name would not show how deep it is.
		name := strings.TrimSuffix(header.Name, "/")
		if name != path.Clean(name) || !filepath.IsLocal(name) || !folders[path.Dir(name)] {
			return fmt.Errorf("the archive's entry %q is not in one of its folders", name)
		} else if err := unpackEntry(root, name, header, archive); err != nil {
			return err
		} else if header.Typeflag == tar.TypeDir {
			folders[name] = true
		}
	}
}

func unpackEntry(root *os.Root, name string, header *tar.Header, content io.Reader) error {
	switch {
	case header.Typeflag == tar.TypeDir:
		return root.Mkdir(name, 0o777)
	case header.Typeflag == tar.TypeSymlink && staysInside(filepath.ToSlash(header.Linkname), strings.Count(name, "/")):
		return root.Symlink(filepath.FromSlash(header.Linkname), name)
	case header.Typeflag != tar.TypeReg:
		return fmt.Errorf("the archive's entry %q is not a file, a folder or a link that stays inside it", name)
	}
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fs.FileMode(header.Mode).Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return errors.Join(err, f.Close())
}
