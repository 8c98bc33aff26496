// Package protofile reads protobuf schemas from sources and descriptors.
package protofile

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
)

// Load reads .proto files, folders of them, and descriptor sets. With no paths it returns nil.
func Load(paths []string) (*protoregistry.Files, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	l := loader{described: Set{}}
	for _, p := range paths {
		if err := l.add(p); err != nil {
			return nil, fmt.Errorf("proto: %w", err)
		}
	}
	if err := l.compile(); err != nil {
		return nil, fmt.Errorf("proto: %w", err)
	}
	files, err := l.described.Build()
	if err != nil {
		return nil, fmt.Errorf("proto: %w", err)
	}
	return files, nil
}

type loader struct {
	sources   []string // absolute paths
	folders   []string // likewise
	described Set
}

func (l *loader) add(location string) error {
	info, err := os.Stat(location)
	if err != nil {
		return fmt.Errorf("%w: name a .proto file, a folder of them, or a descriptor set", err)
	}
	absolute, err := filepath.Abs(location)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return l.addFolder(absolute)
	case isSource(location):
		l.sources = append(l.sources, absolute)
		return nil
	}
	return l.addDescriptorSet(location)
}

func isSource(name string) bool { return strings.EqualFold(filepath.Ext(name), ".proto") }

// addFolder passes over names that start with a dot. A Kubernetes volume has each file again there.
func (l *loader) addFolder(folder string) error {
	before := len(l.sources)
	l.folders = append(l.folders, folder)
	err := fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		switch hidden := name != "." && strings.HasPrefix(path.Base(name), "."); {
		case err != nil:
			return fmt.Errorf("%s: %w", folder, err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && !entry.IsDir() && isSource(name):
			l.sources = append(l.sources, filepath.Join(folder, name))
		}
		return nil
	})
	if err == nil && len(l.sources) == before {
		return fmt.Errorf("the folder %s has no .proto file", folder)
	}
	return err
}

func (l *loader) addDescriptorSet(location string) error {
	data, err := os.ReadFile(location)
	if err != nil {
		return err
	}
	var set descriptorpb.FileDescriptorSet
	if proto.Unmarshal(data, &set) != nil || len(set.File) == 0 || set.File[0].GetName() == "" {
		return fmt.Errorf("%s is not a descriptor set: make one with protoc --include_imports --descriptor_set_out, or give sources that end in .proto", location)
	}
	for _, file := range set.File {
		l.described[file.GetName()] = file
	}
	if missing := l.described.Missing(); len(missing) > 0 {
		return fmt.Errorf("%s lacks %s, which it imports: make it with protoc --include_imports", location, missing[0])
	}
	return nil
}
