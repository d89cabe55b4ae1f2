package book

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/prover"
)

//go:embed prelude.lisp
var preludeText string

// prelude returns the scope in which every book starts. A test proves the prelude, so that start-up need not.
var prelude = sync.OnceValue(func() scope {
	return loadPrelude(true, func(rep Report) {
		if rep.Failed || rep.Message != "" {
			panic(fmt.Sprintf("the prelude fails at line %d: %s", rep.Line, rep.Message))
		}
	})
})

func loadPrelude(skipProofs bool, report func(Report)) scope {
	r := &runner{scope: scope{world: prover.NewWorld(), inPrelude: true, packages: lisp.BuiltInPackages(), currentPackage: acl2Package}, skipProofs: skipProofs, report: report}
	events, err := lisp.Read(strings.NewReader(preludeText))
	guards, guardsErr := lisp.Read(strings.NewReader(guardsText))
	if err = errors.Join(err, guardsErr, r.runAll(context.Background(), events)); err != nil {
		panic(err)
	}
	r.addBuiltInGuards(guards)
	r.inPrelude = false
	return r.scope
}
