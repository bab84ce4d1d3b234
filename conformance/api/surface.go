//go:build ignore

// Prints the public names of the Go module in the current folder, as the compiler exports them.
package main

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"log"
	"os"
	"os/exec"
	"strings"
)

func main() {
	list := exec.Command("go", "list", "-export", "-f", "{{.ImportPath}}={{.Export}}", "./...")
	list.Stderr = os.Stderr
	listed, err := list.Output()
	if err != nil {
		log.Fatal(err)
	}
	for _, line := range strings.Split(strings.TrimSpace(string(listed)), "\n") {
		path, file, _ := strings.Cut(line, "=")
		if strings.Contains(path, "/internal/") || file == "" {
			continue
		}
		open := func(string) (io.ReadCloser, error) { return os.Open(file) }
		pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", open).Import(path)
		if err != nil {
			log.Fatal(err)
		}
		printPackage(pkg)
	}
}

// printPackage puts a subpackage's name before its own, as in "vault/Option".
func printPackage(pkg *types.Package) {
	prefix := pkg.Name() + "/"
	if pkg.Name() == "config" {
		prefix = ""
	}
	for _, name := range pkg.Scope().Names() {
		object := pkg.Scope().Lookup(name)
		if !object.Exported() {
			continue
		}
		fmt.Println(prefix + name)
		if declared, ok := object.(*types.TypeName); ok && !declared.IsAlias() {
			for _, member := range members(declared.Type()) {
				fmt.Println(prefix + name + "." + member)
			}
		}
	}
}

// members leaves out an embedded public type and what is promoted from it, which that type lists.
func members(t types.Type) (names []string) {
	fields, _ := t.Underlying().(*types.Struct)
	for i := 0; fields != nil && i < fields.NumFields(); i++ {
		if field := fields.Field(i); field.Exported() && !field.Embedded() {
			names = append(names, field.Name())
		}
	}
	if !types.IsInterface(t) {
		t = types.NewPointer(t)
	}
	methods := types.NewMethodSet(t)
	for i := range methods.Len() {
		method := methods.At(i)
		isPromoted := len(method.Index()) > 1 && fields.Field(method.Index()[0]).Exported()
		if method.Obj().Exported() && !isPromoted {
			names = append(names, method.Obj().Name())
		}
	}
	return names
}
