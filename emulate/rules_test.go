package emulate_test

import (
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

const module = "github.com/gridstage/gridstage/"

// layers says which top-level folders each may import, beside itself.
var layers = map[string][]string{
	"protocol": nil,
	"actors":   {"protocol"},
	"bus":      {"protocol"},
	"emulate":  {"protocol", "actors", "bus"},
	"cmd":      {"actors", "emulate"},
}

// innerLayers says what the packages under emulate/internal may import from this
// module, beside protocol and their own folder. A folder stands for all that is in
// it, and the longest key that holds a package is its rule.
var innerLayers = map[string][]string{
	"base":        nil,
	"kernel":      {"base", "actors"},
	"spec":        {"base", "actors"},
	"compare":     {"base"},
	"observe":     {"base", "kernel/trace", "actors"},
	"process":     {"base", "kernel", "bus", "actors"},
	"run":         {"base", "kernel", "spec", "compare", "observe", "process", "bus", "actors"},
	"ui":          {"base", "spec", "observe", "actors"},
	"grid":        {"base", "kernel", "spec", "compare", "observe", "process", "run", "ui", "bus", "actors"},
	"grid/worker": {"base", "compare", "grid/api", "grid/token", "grid/bundle"},
	"cli":         {"base", "kernel", "spec", "compare", "observe", "process", "run", "ui", "grid", "bus", "actors"},
	"testkit":     {"base", "kernel", "spec", "compare", "observe", "process", "run", "ui", "grid", "cli", "bus", "actors", "emulate"},
}

// notInKernel matches what the kernel must not import, however indirectly.
var notInKernel = regexp.MustCompile(`nats-io|yaml`)

// actorHarness drives actors in their tests. It is no actor, and need not be pure.
const actorHarness = module + "actors/internal/actortest"

// pure lists all that actors may import from other projects.
var pure = []string{
	"bytes", "cmp", "container/heap", "crypto/sha256", "encoding/binary", "encoding/hex", "encoding/json", "errors", "fmt", "hash/fnv", "iter",
	"maps", "math", "math/big", "math/bits", "math/rand/v2", "reflect", "slices", "sort", "strconv", "strings", "go.uber.org/zap",
}

// impure matches the functions of those packages that print, draw without a
// seed, or give other bits on another processor.
var impure = regexp.MustCompile(`^(fmt\.Print|math\.(Exp|Log|Pow$|Sin|Cos|Tan|A(sin|cos|tan)|Erf|L?[gG]amma|Cbrt|Hypot|FMA)|` +
	`math/rand/v2\.([^N]|N$|Norm)|\(\*math/rand/v2\.Rand\)\.(Exp|Norm))`)

func loadPackages(t *testing.T, mode packages.LoadMode, pattern string) []*packages.Package {
	loaded, err := packages.Load(&packages.Config{Dir: gridtest.Root(), Mode: packages.NeedName | packages.NeedImports | mode}, pattern)
	if err != nil || len(loaded) == 0 || packages.PrintErrors(loaded) > 0 {
		t.Fatalf("cannot load %s: %v", pattern, err)
	}
	return loaded
}

func layerOf(path string) (layer string, ours bool) {
	rest, ours := strings.CutPrefix(path, module)
	layer, _, _ = strings.Cut(rest, "/")
	return layer, ours
}

func TestImportsPointOneWay(t *testing.T) {
	for _, p := range loadPackages(t, 0, "./...") {
		from, _ := layerOf(p.PkgPath)
		allowed, ruled := layers[from]
		for path := range p.Imports {
			to, ours := layerOf(path)
			if ruled && ours && to != from && !slices.Contains(allowed, to) || from == "actors" && p.PkgPath != actorHarness && !ours && !slices.Contains(pure, path) {
				t.Errorf("%s imports %s", p.PkgPath, path)
			}
		}
	}
}

// shortPath returns the path of one of our packages as innerLayers writes it.
func shortPath(path string) (short string, ours bool) {
	short, ours = strings.CutPrefix(path, module)
	return strings.TrimPrefix(short, "emulate/internal/"), ours
}

func isWithin(path, folder string) bool { return path == folder || strings.HasPrefix(path, folder+"/") }

// innerLayerOf returns the key of innerLayers that rules a package, or "".
func innerLayerOf(path string) (layer string) {
	for folder := range innerLayers {
		if isWithin(path, folder) && len(folder) > len(layer) {
			layer = folder
		}
	}
	return layer
}

func TestInnerLayersImportDownwards(t *testing.T) {
	for _, p := range loadPackages(t, 0, "./emulate/internal/...") {
		from, _ := shortPath(p.PkgPath)
		layer := innerLayerOf(from)
		if layer == "" {
			t.Errorf("%s is in no layer", from)
			continue
		}
		allowed := append([]string{"protocol", layer}, innerLayers[layer]...)
		for path := range p.Imports {
			to, ours := shortPath(path)
			if ours && !slices.ContainsFunc(allowed, func(folder string) bool { return isWithin(to, folder) }) {
				t.Errorf("%s imports %s", from, to)
			}
		}
	}
}

func TestTheKernelKnowsNoBusAndNoYAML(t *testing.T) {
	for p := range packages.Postorder(loadPackages(t, packages.NeedDeps, "./emulate/internal/kernel/...")) {
		if notInKernel.MatchString(p.PkgPath) {
			t.Errorf("the kernel depends on %s", p.PkgPath)
		}
	}
}

func TestActorsArePure(t *testing.T) {
	for _, p := range loadPackages(t, packages.NeedSyntax|packages.NeedTypes|packages.NeedTypesInfo, "./actors/...") {
		if p.PkgPath == actorHarness {
			continue
		}
		for _, file := range p.Syntax {
			ast.PreorderStack(file, nil, func(n ast.Node, stack []ast.Node) bool {
				if fault := impurity(p.TypesInfo, n, stack); fault != "" {
					at := p.Fset.Position(n.Pos())
					t.Errorf("%s/%s:%d: %s", p.PkgPath, filepath.Base(at.Filename), at.Line, fault)
				}
				return true
			})
		}
	}
}

func impurity(info *types.Info, n ast.Node, stack []ast.Node) string {
	switch n := n.(type) {
	case *ast.GoStmt, *ast.ChanType, *ast.SelectStmt:
		return "concurrency"
	case *ast.RangeStmt:
		if _, isMap := info.TypeOf(n.X).Underlying().(*types.Map); isMap {
			return "a loop in map order; range over slices.Sorted(maps.Keys(m))"
		}
	case *ast.SelectorExpr:
		f, isFunc := info.Uses[n.Sel].(*types.Func)
		switch {
		case !isFunc:
		case impure.MatchString(f.FullName()):
			return f.FullName()
		case slices.Contains([]string{"maps.Keys", "maps.Values", "maps.All"}, f.FullName()):
			if call, ok := stack[len(stack)-2].(*ast.CallExpr); !ok || !strings.HasPrefix(types.ExprString(call.Fun), "slices.Sorted") {
				return f.FullName() + " is not sorted"
			}
		}
	case *ast.BinaryExpr:
		if isSum(n.Op) && (isFloatProduct(info, n.X) || isFloatProduct(info, n.Y)) {
			return "a product that arm64 would fuse with the sum; round it with float64()"
		}
	case *ast.AssignStmt:
		if isSum(n.Tok) && isFloatProduct(info, n.Rhs[0]) {
			return "a product that arm64 would fuse with the sum; round it with float64()"
		}
	}
	return ""
}

func isSum(op token.Token) bool {
	return op == token.ADD || op == token.SUB || op == token.ADD_ASSIGN || op == token.SUB_ASSIGN
}

func isFloatProduct(info *types.Info, e ast.Expr) bool {
	product, ok := ast.Unparen(e).(*ast.BinaryExpr)
	if !ok || product.Op != token.MUL || info.Types[e].Value != nil {
		return false
	}
	basic, ok := info.TypeOf(e).Underlying().(*types.Basic)
	return ok && basic.Info()&types.IsFloat != 0
}
