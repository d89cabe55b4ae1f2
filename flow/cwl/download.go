package cwl

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/tarai/tarai/flow/internal/web"
	"github.com/tarai/tarai/internal/shared/durable"
	"github.com/tarai/tarai/sched"
)

// downloads keeps copies of the files on the web that a run uses, in the user's cache folder. Files that are side by
// side on a server are side by side there, so secondary files are found as they are for local files. It is safe for
// concurrent use.
type downloads struct {
	folders sync.Map // the *url.URL of a file in each local folder, by the folder's path
	fetched sync.Map // a func() error for each local path, which brings the copy up to date once
}

// pathOf returns the path of the copy of a file on the web, which it brings up to date.
func (d *downloads) pathOf(ctx context.Context, u *url.URL) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("%s cannot be downloaded: %w", u.Redacted(), err)
	}
	folderName, name := path.Split(u.Path)
	if !filepath.IsLocal(name) || name == "." || name != filepath.Base(name) {
		return "", fmt.Errorf("%s does not end in the name of a file", u.Redacted())
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{u.Scheme, u.Host, folderName, u.RawQuery}))
	local := filepath.Join(cache, "tarai", "downloads", fmt.Sprintf("%x", sum[:16]), name)
	d.folders.LoadOrStore(filepath.Dir(local), u)
	return local, d.fetch(ctx, local)
}

// fetch brings a path up to date if it is beside a file that has been downloaded, and otherwise does nothing.
func (d *downloads) fetch(ctx context.Context, local string) (err error) {
	known, _ := d.folders.Load(filepath.Dir(local))
	sibling, ok := known.(*url.URL)
	if !ok {
		return nil
	}
	u := sibling
	if name := filepath.Base(local); name != path.Base(sibling.Path) {
		u = sibling.ResolveReference(&url.URL{Path: name, RawQuery: sibling.RawQuery})
	}
	stored, _ := d.fetched.LoadOrStore(local, sync.OnceValue(func() error { return download(ctx, u, local) }))
	once, _ := stored.(func() error)
	sched.Blocking(ctx, func() { err = once() })
	return err
}

// download copies a file from the web, unless the server says that the copy is up to date.
func download(ctx context.Context, u *url.URL, local string) error {
	header := http.Header{"Accept-Encoding": {"identity"}} // so that a compressed file is not expanded on its way
	conditionFile := filepath.Join(filepath.Dir(local)+".conditions", filepath.Base(local))
	if _, err := os.Stat(local); err == nil {
		condition, _ := os.ReadFile(conditionFile) // without it, the file is downloaded again
		if name, version, ok := strings.Cut(string(condition), ": "); ok {
			header.Set(name, version)
		}
	}
	response, err := web.Get(ctx, u.String(), header)
	switch status, refused := errors.AsType[web.StatusError](err); {
	case status == http.StatusNotModified:
		return nil
	case status == http.StatusNotFound || status == http.StatusGone:
		return missingError(u.Redacted())
	case refused:
		return fmt.Errorf("%s cannot be downloaded: %w", u.Redacted(), err)
	case err != nil:
		return err
	}
	defer func() { _ = response.Body.Close() }()
	// The condition is written last, so after a crash it is never newer than the copy.
	if err := cmp.Or(os.MkdirAll(filepath.Dir(local), 0o700), os.MkdirAll(filepath.Dir(conditionFile), 0o700)); err != nil {
		return err
	} else if err := save(response.Body, local); err != nil {
		return fmt.Errorf("%s cannot be downloaded: %w", u.Redacted(), err)
	}
	return durable.WriteFile(conditionFile, []byte(conditionFor(response.Header)))
}

// conditionFor returns the header that asks a server for a file only if it has changed since a response, if there is
// such a header.
func conditionFor(response http.Header) string {
	if tag := response.Get("ETag"); tag != "" {
		return "If-None-Match: " + tag
	} else if modified := response.Get("Last-Modified"); modified != "" {
		return "If-Modified-Since: " + modified
	}
	return ""
}

// save replaces the file at a path with all of a stream, or leaves it alone.
func save(stream io.Reader, path string) error {
	partial, err := os.CreateTemp(filepath.Dir(path), ".partial-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(partial.Name()) }()
	_, err = io.Copy(partial, stream)
	if err := errors.Join(err, partial.Chmod(0o644), partial.Close()); err != nil {
		return err
	}
	return durable.Move(partial.Name(), path)
}
