package main

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

//go:embed native
var sources embed.FS

// crates is where Debian keeps Rust libraries.
const crates = "/usr/share/cargo/registry"

// A native is a peer in another language. Its source is in a folder of native/.
type native struct {
	name, language, folder string
	needs                  string // the toolchain, for the message that says why it is skipped
	probe                  func() (version string, err error)
	build                  []string
	command                func(dir string, procs int) []string

	version, dir string // known once it is built
}

var nativePeers = []native{{
	name: rayon, language: "Rust", folder: "rayon", needs: "cargo and librust-rayon-dev",
	probe: func() (string, error) {
		rustc, err := findVersion(`(\d[\d.]+)`, "cargo", "--version")
		if err != nil {
			return "", err
		}
		found, _ := filepath.Glob(crates + "/rayon-1.*") // the pattern is well formed
		if len(found) == 0 {
			return "", errors.New("no rayon in " + crates)
		}
		return strings.TrimPrefix(found[0], crates+"/rayon-") + " (Rust " + rustc + ")", nil
	},
	build: []string{
		"cargo", "build", "--release", "--offline", "--target-dir", "target",
		"--config", `source.crates-io.replace-with="debian"`, "--config", `source.debian.directory="` + crates + `"`,
	},
	command: func(dir string, _ int) []string { return []string{filepath.Join(dir, "target", "release", "peer")} },
}, {
	name: oneTBB, language: "C++", folder: "tbb", needs: "g++ and libtbb-dev",
	probe: func() (string, error) {
		macros := []string{"g++", "-E", "-dM", "-x", "c++", "-include", "oneapi/tbb/version.h", os.DevNull}
		major, err := findVersion(`define TBB_VERSION_MAJOR (\d+)`, macros...)
		if err != nil {
			return "", err
		}
		minor, err1 := findVersion(`define TBB_VERSION_MINOR (\d+)`, macros...)
		gcc, err2 := findVersion(`define __VERSION__ "(.*)"`, macros...)
		return major + "." + minor + " (g++ " + gcc + ")", errors.Join(err1, err2)
	},
	build:   []string{"g++", "-std=c++17", "-O3", "-DNDEBUG", "-o", "peer", "peer.cpp", "-ltbb", "-pthread"},
	command: func(dir string, _ int) []string { return []string{filepath.Join(dir, "peer")} },
}, {
	name: forkJoin, language: "Java", folder: "java", needs: "a JDK, 17 or later",
	probe: func() (string, error) {
		_, err1 := exec.LookPath("java")
		version, err2 := findVersion(`javac ((?:1[7-9]|[2-9]\d)\S*)`, "javac", "-version")
		return "of Java " + version, cmp.Or(err1, err2)
	},
	build: []string{"javac", "Peer.java"},
	command: func(dir string, procs int) []string {
		// Java's collector is limited to the same processors, as Go's is. The common pool's size is set because
		// parallelSort consults it, whichever pool it runs in. The heap's pages are touched in advance.
		procs = max(procs, 1)
		return []string{
			"java", "-Xss64m", "-Xms128m", "-XX:+AlwaysPreTouch", fmt.Sprint("-XX:ActiveProcessorCount=", procs),
			fmt.Sprint("-Djava.util.concurrent.ForkJoinPool.common.parallelism=", procs), "-cp", dir, "Peer",
		}
	},
}}

// findVersion runs a command and returns the first group of pattern in its output.
func findVersion(pattern string, argv ...string) (string, error) {
	out, err := exec.Command(argv[0], argv[1:]...).CombinedOutput()
	if err != nil {
		return "", err
	}
	match := regexp.MustCompile(pattern).FindSubmatch(out)
	if match == nil {
		return "", fmt.Errorf("%s gave no suitable version", argv[0])
	}
	return string(match[1]), nil
}

// buildNatives builds and returns the peers whose toolchains are installed. It fails if one of those does not
// build.
func buildNatives(log io.Writer) (built []native, err error) {
	for _, peer := range nativePeers {
		if peer.version, err = peer.probe(); err != nil {
			logf(log, "skipping %s, which needs %s: %v", peer.name, peer.needs, err)
			continue
		}
		if peer.dir, err = peer.compile(log); err != nil {
			return nil, fmt.Errorf("building %s: %w", peer.name, err)
		}
		built = append(built, peer)
	}
	return built, nil
}

// compile builds the peer in the user's cache, unless it is already built there, and returns the folder.
func (p native) compile(log io.Writer) (string, error) {
	src, err := fs.Sub(sources, "native/"+p.folder)
	if err != nil {
		return "", err
	}
	files, err := fs.Glob(src, "*")
	if err != nil {
		return "", err
	}
	key := fmt.Append(nil, p.version, p.build)
	for _, name := range files {
		text, err := fs.ReadFile(src, name)
		if err != nil {
			return "", err
		}
		key = append(key, text...)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "tarai", "bench", fmt.Sprintf("%s-%.8x", p.folder, sha256.Sum256(key)))
	done := filepath.Join(dir, "built")
	if _, err := os.Stat(done); err == nil {
		return dir, nil
	}
	logf(log, "building %s in %s", p.name, dir)
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := os.CopyFS(dir, src); err != nil {
		return "", err
	}
	cmd := exec.Command(p.build[0], p.build[1:]...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return dir, os.WriteFile(done, nil, 0o644)
}

// native returns the native peer with the given name, if it was built.
func (b *bench) native(name string) (native, bool) {
	for _, peer := range b.natives {
		if peer.name == name {
			return peer, true
		}
	}
	return native{}, false
}
