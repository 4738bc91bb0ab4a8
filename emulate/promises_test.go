package emulate_test

import (
	"flag"
	"fmt"
	"go/ast"
	"go/types"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/tools/go/packages"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/cli"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/emulate/internal/testkit/release"
)

var (
	promise  = flag.Bool("promise", false, "add the names that are new to testdata/promises.txt")
	released = flag.Bool("released", false, "survey the last release in place of today's code, to promise what the survey had missed")
)

// A line of promises.txt is there for good: programs are written against it.
func TestWhatWasReleasedIsStillThere(t *testing.T) {
	const file = "testdata/promises.txt"
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	var present []string
	if *released {
		last := release.All[len(release.All)-1]
		present = slices.Concat(namesIn(t, last.Source(t)), outputsOf(t, last.Program(t)))
	} else {
		present = slices.Concat(flagsOf(cli.Command(builtin.Registry())), namesIn(t, gridtest.Root()), outputsOf(t, release.Today))
		for _, line := range without(promised, present) {
			t.Errorf("this is gone or has changed: %s", line)
		}
	}
	added := without(present, promised)
	if *promise {
		all := slices.Sorted(slices.Values(slices.Concat(promised, added)))
		if err := os.WriteFile(file, []byte(strings.Join(all, "\n")+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
	} else if len(added) > 0 {
		t.Errorf("these are new; if they are to stay for good, run this test with -promise:\n%s", strings.Join(added, "\n"))
	}
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}

// namesIn lists the exported names and the messages of a checkout.
func namesIn(t *testing.T, root string) (lines []string) {
	loaded, err := packages.Load(&packages.Config{Dir: root, Mode: packages.NeedName | packages.NeedTypes | packages.NeedSyntax}, "./...")
	if err != nil || len(loaded) == 0 || packages.PrintErrors(loaded) > 0 {
		t.Fatalf("cannot load %s: %v", root, err)
	}
	for _, p := range loaded {
		if p.Name != "main" && !strings.Contains(p.PkgPath, "/internal/") {
			lines = slices.Concat(lines, exportsOf(p.Types), kindsOf(p))
		}
	}
	return lines
}

func flagsOf(cmd *cobra.Command) (lines []string) {
	if cmd.Hidden {
		return nil
	}
	lines = append(lines, cmd.CommandPath())
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("%s --%s -%s", cmd.CommandPath(), f.Name, f.Shorthand), " -"))
	})
	for _, sub := range cmd.Commands() {
		lines = append(lines, flagsOf(sub)...)
	}
	return lines
}

func exportsOf(p *types.Package) (lines []string) {
	add := func(path string, o types.Object, note string) {
		if o.Exported() {
			line := fmt.Sprintf("%s%s %s %s", path, o.Name(), describe(o.Type()), note)
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	for _, name := range p.Scope().Names() {
		switch o := p.Scope().Lookup(name).(type) {
		case *types.Const:
			add(p.Name()+".", o, "= "+o.Val().ExactString())
		case *types.TypeName:
			if !o.Exported() {
				continue
			}
			path, named := p.Name()+"."+name, o.Type().(*types.Named)
			for method := range named.Methods() {
				add(path+".", method, "")
			}
			switch u := named.Underlying().(type) {
			case *types.Struct:
				lines = append(lines, path+" struct")
				if types.Comparable(u) {
					lines = append(lines, path+" is comparable")
				}
				for i := range u.NumFields() {
					add(path+".", u.Field(i), u.Tag(i))
				}
			case *types.Interface:
				for method := range u.Methods() {
					add(path+".", method, "")
				}
				if path != "actors.Context" && path != "dynaco.Controls" { // users implement all the others
					lines = append(lines, fmt.Sprintf("%s interface of %d", path, u.NumMethods()))
				}
			default:
				lines = append(lines, path+" "+describe(u))
			}
		default:
			add(p.Name()+".", o, "")
		}
	}
	return lines
}

// describe leaves out the names of a function's parameters, which may change.
func describe(t types.Type) string {
	s, isFunc := t.(*types.Signature)
	if !isFunc {
		return types.TypeString(t, (*types.Package).Name)
	}
	list := func(tuple *types.Tuple) string {
		var all []string
		for v := range tuple.Variables() {
			all = append(all, describe(v.Type()))
		}
		return strings.Join(all, ", ")
	}
	more := map[bool]string{true: "..."}[s.Variadic()]
	return strings.TrimSuffix(fmt.Sprintf("func(%s%s) (%s)", list(s.Params()), more, list(s.Results())), " ()")
}

// kindsOf lists the name that each message has in traces.
func kindsOf(p *packages.Package) (lines []string) {
	for _, file := range p.Syntax {
		for _, d := range file.Decls {
			if f, ok := d.(*ast.FuncDecl); ok && f.Recv != nil && f.Name.Name == "Kind" {
				kind := f.Body.List[0].(*ast.ReturnStmt).Results[0]
				lines = append(lines, fmt.Sprintf("message %s %s", types.ExprString(kind), types.ExprString(f.Recv.List[0].Type)))
			}
		}
	}
	return lines
}
