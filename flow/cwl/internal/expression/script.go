package expression

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"
)

const maxSource = 2 << 20 // bytes

// A script is compiled JavaScript. Any number of engines may run it at once.
type script struct {
	program *goja.Program
	patches patchSet // those that the source calls for
}

// A Library is the code that runs before each expression. A nil Library means that JavaScript is not allowed. It is
// safe for concurrent use.
type Library struct {
	script *script // nil if there is no code
}

// NewLibrary compiles the items of an expressionLib, of which there may be none.
func NewLibrary(sources []string) (*Library, error) {
	if len(sources) == 0 {
		return &Library{}, nil
	}
	s, err := compile(strings.Join(sources, "\n"))
	if err != nil {
		return nil, fmt.Errorf("the expressionLib is not valid: %w", err)
	}
	return &Library{s}, nil
}

// program returns the JavaScript program that a whole $(...) or ${...} stands for.
func program(source string) string {
	if source[1] == '{' {
		return "(function()" + source[1:] + ")()"
	}
	return "(function(){return " + source[1:] + "})()"
}

// compile compiles a program in strict mode.
func compile(source string) (_ *script, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("the JavaScript compiler failed: %v", p)
		}
	}()
	if len(source) > maxSource {
		return nil, fmt.Errorf("it is longer than %d MiB", maxSource>>20)
	}
	// With source maps on, a comment could make the parser read a file.
	tree, err := parser.ParseFile(nil, "", source, 0, parser.WithDisableSourceMaps)
	if list, ok := errors.AsType[parser.ErrorList](err); ok {
		return nil, syntaxError(source, list[0].File.Position(list[0].Offset).Line, list[0].Message)
	} else if err != nil {
		return nil, err
	} else if err := limitTree(reflect.ValueOf(tree.Body), 0); err != nil {
		return nil, err
	}
	compiled, err := goja.CompileAST(tree, true)
	if e, ok := errors.AsType[*goja.CompilerSyntaxError](err); ok && e.File != nil {
		return nil, syntaxError(source, e.File.Position(e.Offset).Line, e.Message)
	} else if err != nil {
		return nil, err
	}
	return &script{compiled, patchesFor(source)}, nil
}

func syntaxError(source string, line int, message string) error {
	if strings.Contains(source, "\n") {
		return fmt.Errorf("its line %d has a syntax error: %s", line, message)
	}
	return fmt.Errorf("it has a syntax error: %s", message)
}
