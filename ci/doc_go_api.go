//go:build ignore

// Prints the API reference of the Go packages in the given folders, as Markdown.
package main

import (
	"fmt"
	"go/ast"
	"go/build"
	"go/doc"
	"go/doc/comment"
	"go/format"
	"go/parser"
	"go/token"
	"log"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const module = "go.dagstack.dev/config"

var positions = token.NewFileSet()

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// page prints one package.
type page struct{ *doc.Package }

func read(folder string) page {
	found, err := build.ImportDir(folder, 0)
	check(err)
	var files []*ast.File
	for _, name := range slices.Concat(found.GoFiles, found.CgoFiles) {
		file, err := parser.ParseFile(positions, filepath.Join(folder, name), nil, parser.ParseComments)
		check(err)
		files = append(files, file)
	}
	documented, err := doc.NewFromFiles(positions, files, path.Join(module, folder))
	check(err)
	return page{documented}
}

func anchor(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ".")
}

func (p page) prose(text string) {
	printer := p.Printer()
	printer.DocLinkURL = func(link *comment.DocLink) string {
		switch {
		case link.ImportPath == "":
			return "#" + anchor(p.Name, link.Recv, link.Name)
		case strings.HasPrefix(link.ImportPath, module):
			return "#" + anchor(path.Base(link.ImportPath), link.Recv, link.Name)
		}
		return link.DefaultURL("https://pkg.go.dev")
	}
	// Go leaves its paragraphs unclosed, so without the div the rest of the page would count as HTML.
	fmt.Printf("<div>\n%s</div>\n\n", printer.HTML(p.Parser().Parse(text)))
}

func (p page) declaration(node ast.Node, text string) {
	fmt.Println("```go")
	check(format.Node(os.Stdout, positions, node))
	fmt.Print("\n```\n\n")
	p.prose(text)
}

func (p page) values(values []*doc.Value) {
	for _, value := range values {
		for _, name := range value.Names {
			fmt.Printf(`<a id="%s"></a>`, anchor(p.Name, name))
		}
		fmt.Print("\n\n")
		p.declaration(value.Decl, value.Doc)
	}
}

func (p page) functions(heading string, functions []*doc.Func) {
	for _, function := range functions {
		name := anchor(strings.TrimPrefix(function.Recv, "*"), function.Name)
		fmt.Printf("%s %s {#%s}\n\n", heading, name, anchor(p.Name, name))
		p.declaration(function.Decl, function.Doc)
	}
}

func main() {
	for _, folder := range os.Args[1:] {
		p := read(folder)
		fmt.Printf("## %s {#%s}\n\n", p.ImportPath, p.Name)
		p.prose(p.Doc)
		p.values(slices.Concat(p.Consts, p.Vars))
		p.functions("###", p.Funcs)
		for _, t := range p.Types {
			fmt.Printf("### %s {#%s}\n\n", t.Name, anchor(p.Name, t.Name))
			p.declaration(t.Decl, t.Doc)
			p.values(slices.Concat(t.Consts, t.Vars))
			p.functions("####", slices.Concat(t.Funcs, t.Methods))
		}
	}
}
