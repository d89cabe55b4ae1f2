//go:build unix

package flow_test

import (
	"context"
	"crypto/sha1"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/cluster"
	"github.com/tarai/tarai/flow"
)

// onEachSite runs a test in a fresh folder, once on this machine and once with a worker. Both folders have names that a
// shell would split. The test calls site for the options of each run.
func onEachSite(t *testing.T, test func(t *testing.T, site func() flow.Option)) {
	t.Run("local", func(t *testing.T) {
		inFreshFolder(t)
		require.NoError(t, os.Mkdir("it's mine", 0o700))
		t.Chdir("it's mine")
		t.Setenv("TOP", os.Getenv("TOP")+"/it's mine")
		test(t, func() flow.Option { return flow.Jobs(2) })
	})
	t.Run("worker", func(t *testing.T) {
		inFreshFolder(t)
		server, err := cluster.Serve(t.Context(), cluster.ServerConfig{
			Listen: "127.0.0.1:0", Dir: t.TempDir(), CredentialFile: filepath.Join(t.TempDir(), "credential"),
		})
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, server.Close()) })
		connect := func() *cluster.Cluster {
			conn, err := cluster.Connect(t.Context(), server.URL(), cluster.TokenFile(server.CredentialFile()))
			require.NoError(t, err)
			t.Cleanup(func() { _ = conn.Close() })
			return conn
		}
		runs := 0
		test(t, func() flow.Option {
			runs++
			name, ended := fmt.Sprint("run", runs), make(chan struct{})
			worker, on := flow.Worker{Site: "far", Dir: t.TempDir() + "/a b", Cores: 2}, connect().Pool(name)
			go func() {
				defer close(ended)
				_ = worker.Work(t.Context(), on) // it is cancelled if its run had no need of it
			}()
			t.Cleanup(func() { <-ended })
			return flow.On(connect().Pool(name, cluster.SubmitOnly()))
		})
	})
}

// inWorkFolder starts an app with the work folder "out", and returns that folder's listing.
func inWorkFolder(ctx context.Context, name, script string, in flow.Files) (*flow.Listing, error) {
	out := flow.WorkFolder(name)
	flow.Start(ctx, flow.App{Name: name, Command: sh(name, script), In: in, Out: flow.Files{"out": out}})
	return out.Listing(ctx)
}

func fileEntry(name, text string) flow.Entry {
	return flow.Entry{
		Name: name, Kind: flow.FileEntry, Size: int64(len(text)), SHA1: fmt.Sprintf("%x", sha1.Sum([]byte(text))),
	}
}

func folderEntry(name string) flow.Entry { return flow.Entry{Name: name, Kind: flow.FolderEntry} }

func TestAWorkFolderMayHoldAnything(t *testing.T) {
	const script = `mkdir d d/e; printf 1 >d/f; printf 2 >d-f; printf 3 >'new
line%41'; printf 4 >../tmp/private; ln -s ../in/data ../tmp/input; ln -s . ../tmp/loop
		ln -s d/f inner; ln -s inner twice; ln -s "$PWD/d" absolute; ln -s .. d/up
		ln -s ../in/data relative; ln -s "$(cd -P ../in/tree && pwd)/sub/leaf" resolved; ln -s ../in/tree/away through
		mv moved renamed; ln -s ../tmp/private copied; ln -s ../tmp folder; ln -s ../in/text literal
		ln -s nowhere dangling; ln -s self self; ln -s "$TOP/elsewhere" outside; ln -s .. parent; mkfifo pipe
		chmod 0 d/f d/e; chmod 500 d .`
	link := func(name string, kind flow.EntryKind, target string) flow.Entry {
		return flow.Entry{Name: name, Kind: kind, Target: target}
	}
	other := func(name string) flow.Entry { return link(name, flow.OtherEntry, "") }
	want := []flow.Entry{
		link("absolute", flow.InnerLink, "d"), fileEntry("copied", "4"),
		folderEntry("d"), fileEntry("d-f", "2"), folderEntry("d/e"), fileEntry("d/f", "1"),
		link("d/up", flow.InnerLink, "."),
		other("dangling"), folderEntry("folder"), link("folder/input", flow.InputLink, "in/data"), other("folder/loop"),
		fileEntry("folder/private", "4"), link("inner", flow.InnerLink, "d/f"), fileEntry("literal", "text"),
		fileEntry("new\nline%41", "3"), other("outside"), other("parent"), other("pipe"),
		link("relative", flow.InputLink, "in/data"), link("renamed", flow.InputLink, "out/moved"),
		link("resolved", flow.InputLink, "in/tree/sub/leaf"), other("self"),
		link("staged", flow.InputLink, "out/staged"),
		link("through", flow.InputLink, "in/tree/away"), link("twice", flow.InnerLink, "d/f"),
	}
	onEachSite(t, func(t *testing.T, site func() flow.Option) {
		for _, name := range []string{"data", "tree/sub/leaf", "elsewhere", "second", "away"} {
			write(t, name, name)
		}
		require.NoError(t, os.Symlink("../away", "tree/away"))
		for _, wantRan := range []string{"make read", ""} {
			require.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error {
				l, err := inWorkFolder(ctx, "make", script, flow.Files{
					"in": flow.FolderOf(flow.Files{
						"data": flow.Input("data"), "tree": flow.InputFolder("tree"), "text": flow.Literal("text"),
					}),
					"tmp": flow.FolderOf(nil), "out/staged": flow.Input("data"), "out/moved": flow.Input("second"),
				})
				if err != nil {
					return err
				}
				assert.Empty(t, cmp.Diff(want, l.Entries))
				_, err = l.File("inner").Path(ctx)
				assert.ErrorIs(t, err, fs.ErrNotExist)
				flow.Start(ctx, flow.App{
					Command: sh("read", `cat d/f file all/folder/private; find all/ ! -type d ! -type f`),
					Stdout:  flow.Named("result"),
					In:      flow.Files{"d": l.File("d"), "file": l.File("new\nline%41"), "all": l.File(".")},
				})
				return nil
			}, site(), flow.Retries(0)))
			assert.Equal(t, wantRan, ran(t))
			assert.Equal(t, "134", read(t, "result"))
		}
	})
}

func TestNamesThatAreNotUTF8SurviveTheJournal(t *testing.T) {
	if os.WriteFile(t.TempDir()+"/\xff", nil, 0o600) != nil {
		t.Skip("this file system refuses such names")
	}
	onEachSite(t, func(t *testing.T, site func() flow.Option) {
		for _, wantRan := range []string{"make", ""} {
			require.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error {
				l, err := inWorkFolder(ctx, "make", "printf x >'\xff%'; ln -s '\xff%' '\xfe'", nil)
				if err != nil {
					return err
				}
				assert.Equal(t, []flow.Entry{
					{Name: "\xfe", Kind: flow.InnerLink, Target: "\xff%"}, fileEntry("\xff%", "x"),
				}, l.Entries)
				published, err := flow.Publish(ctx, flow.Files{"\xfd": l.File(".")})
				assert.Equal(t, []flow.Entry{folderEntry("."), fileEntry("\xff%", "x")}, published["\xfd"])
				return err
			}, site()))
			assert.Equal(t, wantRan, ran(t))
		}
	})
}

// twoParts makes two files in a work folder, and has one app read each.
func twoParts(ctx context.Context) error {
	l, err := inWorkFolder(ctx, "split", `mkdir sub; head -1 ../in >sub/first; tail -1 ../in >last`,
		flow.Files{"in": flow.Input("in")})
	if err != nil {
		return err
	}
	flow.Start(ctx, flow.App{
		Name: "first", Command: sh("first", "cat d/*"), In: flow.Files{"d": l.File("sub")}, Stdout: flow.Named("first"),
	})
	flow.Start(ctx, flow.App{
		Name: "last", Command: sh("last", "cat"), Stdin: l.File("last"), Stdout: flow.Named("last"),
	})
	return nil
}

func TestThePartsOfAWorkFolderAreKeyedByTheirOwnContentAndMadeAgainIfLost(t *testing.T) {
	inFreshFolder(t)
	rerun := func() string {
		require.NoError(t, flow.Run(t.Context(), twoParts, flow.Graph("graph")))
		return ran(t)
	}
	write(t, "in", "a\nb\n")
	assert.Equal(t, "first last split", rerun())
	assert.Regexp(t, `"job\d" -> "job\d" \[label="sub"`, read(t, "graph"))
	write(t, "in", "a\nc\n")
	assert.Equal(t, "last split", rerun())

	_, err := flow.Clean(".tarai")
	require.NoError(t, err)
	require.NoError(t, os.Remove("first"))
	assert.Equal(t, "first", rerun())

	require.NoError(t, os.RemoveAll(".tarai/tarai-files"))
	assert.Empty(t, rerun())
	require.NoError(t, os.Remove("last"))
	var plan strings.Builder
	require.NoError(t, flow.Run(t.Context(), twoParts, flow.DryRun(&plan)))
	assert.Contains(t, plan.String(), "last needs its output split/last, which is missing")
	assert.Equal(t, "last split", rerun())
	assert.Equal(t, "c\n", read(t, "last"))

	h, err := flow.OpenHistory(".tarai")
	require.NoError(t, err)
	defer func() { assert.NoError(t, h.Close()) }()
	file, err := h.File("first")
	require.NoError(t, err)
	reader, err := h.Success(file.Maker)
	require.NoError(t, err)
	maker, err := h.Success(reader.Inputs[0].Maker)
	require.NoError(t, err)
	assert.Equal(t, []string{"split", "intact"}, []string{maker.Name, reader.Inputs[0].State()})
}

func TestADryRunStopsAtAListingThatIsNotKnown(t *testing.T) {
	inFreshFolder(t)
	write(t, "in", "a\nb\n")
	var plan strings.Builder
	require.NoError(t, flow.Run(t.Context(), twoParts, flow.DryRun(&plan)))
	assert.Regexp(t, `(?s)^would run split .*unknown: what main .* does with split\n`, plan.String())
	assert.NoDirExists(t, ".tarai")
}

func TestTheFolderPlaceholderIsPlainAndIsNoPartOfTheKey(t *testing.T) {
	onEachSite(t, func(t *testing.T, site func() flow.Option) {
		for _, wantRan := range []string{"tool", ""} {
			require.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error {
				out := flow.WorkFolder("out")
				flow.Start(ctx, flow.App{
					Command: sh("tool", "echo "+flow.Folder+` $V $PWD; cat `+flow.Folder+`/config; pwd -P`),
					Env:     []string{"V=" + flow.Folder},
					In: flow.Files{
						"config": flow.Literal(flow.Folder + " " + flow.Cores + "\n"),
					}, Out: flow.Files{"out": out},
					Streams: flow.Streams{Out: "out/deep/printed"},
				})
				l, err := out.Listing(ctx)
				if err != nil {
					return err
				}
				printed, err := l.File("deep/printed").Read(ctx)
				assert.Regexp(t, `^/[\w./-]+$`, l.Folder)
				assert.Equal(t, fmt.Sprintf("%s %[1]s %[1]s/out\n%[1]s 1\n%s/out\n", l.Folder, l.ResolvedFolder),
					string(printed))
				return err
			}, site()))
			assert.Equal(t, wantRan, ran(t))
		}
	})
}

func TestAWorkFolderThatIsRemovedFailsTheApp(t *testing.T) {
	inFreshFolder(t)
	write(t, "mine/file", "x")
	require.NoError(t, os.Symlink("file", "mine/link"))
	err := flow.Run(t.Context(), func(ctx context.Context) error {
		_, err := inWorkFolder(ctx, "tool", `cd ..; rmdir out; ln -s "$TOP/mine" out`, nil)
		return err
	}, flow.Retries(0))
	require.ErrorContains(t, err, "no longer a folder")
	assert.Equal(t, "x", read(t, "mine/link"))
}
