package expression

import (
	"fmt"
	"reflect"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"
)

// maxTreeDepth bounds the work of the compiler, which cannot be interrupted. It takes quadratic time for a chain such
// as 1+1+1, which the parser does not count as nesting.
const maxTreeDepth = 3000

// lengthCheck is the global name of checkLength. It is not an identifier, so a script cannot declare it.
const lengthCheck = "check length"

// limitTree checks the depth of a part of a syntax tree, and passes the result of each concatenation in it through
// checkLength. It uses reflection because goja has no function that walks a tree.
//
// goja concatenates lazily. A string that a loop keeps doubling takes no memory until it is used, and then asks for all
// of it at once, which would end the process.
func limitTree(node reflect.Value, depth int) (err error) {
	switch node.Kind() {
	case reflect.Interface: // an expression or a statement
		if depth == maxTreeDepth {
			return fmt.Errorf("its operators and statements are nested more than %d deep", maxTreeDepth)
		}
		err = limitTree(node.Elem(), depth+1)
		if sum, ok := node.Interface().(ast.Expression); ok && mayDouble(sum) {
			node.Set(reflect.ValueOf(&ast.CallExpression{
				Callee: &ast.Identifier{Name: lengthCheck, Idx: sum.Idx0()}, ArgumentList: []ast.Expression{sum},
				LeftParenthesis: sum.Idx0(), RightParenthesis: sum.Idx1() - 1,
			}))
		}
	case reflect.Pointer:
		return limitTree(node.Elem(), depth)
	case reflect.Slice:
		if node.Type() == reflect.TypeFor[[]*ast.VariableDeclaration]() {
			return nil // these repeat parts of a function's body
		}
		for i := 0; i < node.Len() && err == nil; i++ {
			err = limitTree(node.Index(i), depth)
		}
	case reflect.Struct:
		for i := 0; i < node.NumField() && err == nil; i++ {
			err = limitTree(node.Field(i), depth)
		}
	default:
	}
	return err
}

// mayDouble reports whether e is a + or a += that has no literal on either side.
func mayDouble(e ast.Expression) bool {
	switch e := e.(type) {
	case *ast.BinaryExpression:
		return e.Operator == token.PLUS && !isLiteral(e.Left) && !isLiteral(e.Right)
	case *ast.AssignExpression:
		return e.Operator == token.PLUS && !isLiteral(e.Right)
	}
	return false
}

func isLiteral(e ast.Expression) bool {
	switch e.(type) {
	case *ast.StringLiteral, *ast.NumberLiteral:
		return true
	}
	return false
}

// checkLength returns its argument, unless that is too long a string.
func checkLength(c goja.FunctionCall) goja.Value {
	if text, ok := c.Argument(0).(goja.String); ok {
		limitSize(float64(text.Length()), maxBytes)
	}
	return c.Argument(0)
}
