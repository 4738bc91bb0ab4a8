package emulate_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

func TestHeadersHideNoAssignment(t *testing.T) {
	files := token.NewFileSet()
	for _, p := range loadPackages(t, packages.NeedFiles, "./...") {
		for _, path := range p.GoFiles {
			file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
			if err != nil {
				t.Fatal(err)
			}
			for _, statement := range hiddenStatements(file) {
				t.Errorf("%s: give this statement a line of its own", files.Position(statement.Pos()))
			}
		}
	}
}

func TestWhatAHeaderMayHold(t *testing.T) {
	for header, allowed := range map[string]bool{
		"if n := len(a); n > 0":          true,
		"if err = f(); err != nil":       true,
		"if a.b, err = f(); err != nil":  true,
		"if v, ok = m[k]; ok":            true,
		"switch v, ok = x.(T); ":         true,
		"if v, ok := m[k]; ok":           true,
		"if v := a.b; done":              false,
		"if m[k] = v; v.Real()":          false,
		"if n++; n > 1":                  false,
		"if f(); done":                   false,
		"if a {} else if n = f(); n > 1": false,
		"switch n += 2; n":               false,
		"switch n = 2; x.(type)":         false,
	} {
		file, err := parser.ParseFile(token.NewFileSet(), "", "package p; func _() { "+header+" {} }", 0)
		if err != nil {
			t.Fatal(err)
		}
		if got := hiddenStatements(file) == nil; got != allowed {
			t.Errorf("%s: allowed is %v", header, got)
		}
	}
}

// hiddenStatements returns the statements in the headers of if and switch that a
// reader who skims the conditions would miss.
func hiddenStatements(file *ast.File) (hidden []ast.Stmt) {
	for n := range ast.Preorder(file) {
		var header ast.Stmt
		switch n := n.(type) {
		case *ast.IfStmt:
			header = n.Init
			if declaresOnlyForBody(n) {
				hidden = append(hidden, header)
			}
		case *ast.SwitchStmt:
			header = n.Init
		case *ast.TypeSwitchStmt:
			header = n.Init
		}
		if header != nil && !suitsHeader(header) {
			hidden = append(hidden, header)
		}
	}
	return hidden
}

// suitsHeader reports whether a statement declares its own variables, gives an
// error, or looks something up.
func suitsHeader(statement ast.Stmt) bool {
	assignment, ok := statement.(*ast.AssignStmt)
	if !ok {
		return false
	}
	if assignment.Tok == token.DEFINE || slices.ContainsFunc(assignment.Lhs, isErr) {
		return true
	}
	switch assignment.Rhs[0].(type) {
	case *ast.IndexExpr, *ast.TypeAssertExpr:
		return len(assignment.Lhs) == 2 && len(assignment.Rhs) == 1
	}
	return false
}

// declaresOnlyForBody reports whether a header declares variables of which its
// condition uses none.
func declaresOnlyForBody(statement *ast.IfStmt) bool {
	assignment, ok := statement.Init.(*ast.AssignStmt)
	if !ok || assignment.Tok != token.DEFINE {
		return false
	}
	for n := range ast.Preorder(statement.Cond) {
		used, ok := n.(*ast.Ident)
		if ok && slices.ContainsFunc(assignment.Lhs, func(e ast.Expr) bool { return e.(*ast.Ident).Name == used.Name }) {
			return false
		}
	}
	return true
}

func isErr(e ast.Expr) bool {
	if field, ok := e.(*ast.SelectorExpr); ok {
		e = field.Sel
	}
	name, ok := e.(*ast.Ident)
	return ok && (name.Name == "err" || strings.HasSuffix(name.Name, "Err"))
}
