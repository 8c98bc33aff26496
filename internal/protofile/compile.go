package protofile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/ast"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// compile adds the sources, and what they import, to l.described.
func (l *loader) compile() error {
	// An import is a path from some folder: one that was given, or one that a source is in or below.
	roots := slices.Clone(l.folders)
	for _, source := range l.sources {
		for folder := filepath.Dir(source); !slices.Contains(roots[len(l.folders):], folder); folder = filepath.Dir(folder) {
			roots = append(roots, folder)
		}
	}
	names, err := l.importNames(roots)
	if err != nil {
		return err
	}
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(protocompile.ResolverFunc(func(name string) (protocompile.SearchResult, error) {
		location := name
		if !filepath.IsAbs(name) {
			location = findImport(roots, name)
		}
		if file := l.described[name]; location == "" && file != nil {
			return protocompile.SearchResult{Proto: file}, nil
		} else if location == "" {
			return protocompile.SearchResult{}, fmt.Errorf("cannot find the import %q: add the folder that it starts from", name)
		}
		source, err := os.Open(location) // the compiler closes it
		return protocompile.SearchResult{Source: source}, err
	}))}
	compiled, err := compiler.Compile(context.Background(), names...)
	if err != nil {
		return err
	}
	for _, file := range compiled {
		l.addCompiled(file)
	}
	return nil
}

// importNames returns the name under which to compile each source: the one by which another imports
// it, if one does. Under two names, a file would define everything twice.
func (l *loader) importNames(roots []string) ([]string, error) {
	imported := map[string]string{} // by location
	for queue := slices.Clone(l.sources); len(queue) > 0; queue = queue[1:] {
		imports, err := importsOf(queue[0])
		if err != nil {
			return nil, err
		}
		for _, name := range imports {
			if location := findImport(roots, name); location != "" && imported[location] == "" {
				imported[location], queue = name, append(queue, location)
			}
		}
	}
	names := slices.Clone(l.sources)
	for i, source := range names {
		if name := imported[source]; name != "" {
			names[i] = name
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func importsOf(location string) (names []string, err error) {
	source, err := os.ReadFile(location)
	if err != nil {
		return nil, err
	}
	if bytes.IndexByte(source, 0) >= 0 {
		return nil, errors.New(location + " is not UTF-8 text: save it as that, or give a descriptor set another ending")
	}
	file, err := parser.Parse(location, bytes.NewReader(source), reporter.NewHandler(nil))
	if err != nil {
		return nil, err
	}
	for _, declaration := range file.Decls {
		if node, ok := declaration.(*ast.ImportNode); ok {
			names = append(names, node.Name.AsString())
		}
	}
	return names, nil
}

// findImport returns the location of an import, or "".
func findImport(roots []string, name string) string {
	for _, root := range roots {
		if info, err := os.Stat(filepath.Join(root, name)); err == nil && !info.IsDir() {
			return filepath.Join(root, name)
		}
	}
	return ""
}

func (l *loader) addCompiled(file protoreflect.FileDescriptor) {
	if l.described[file.Path()] != nil {
		return
	}
	l.described[file.Path()] = protodesc.ToFileDescriptorProto(file)
	for i := range file.Imports().Len() {
		l.addCompiled(file.Imports().Get(i))
	}
}
