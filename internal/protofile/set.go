package protofile

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	// A set may leave out the well-known types.
	_ "google.golang.org/protobuf/types/known/anypb"
	_ "google.golang.org/protobuf/types/known/emptypb"
	_ "google.golang.org/protobuf/types/known/structpb"
	_ "google.golang.org/protobuf/types/known/wrapperspb"
)

// A Set holds the descriptors of files, by name.
type Set map[string]*descriptorpb.FileDescriptorProto

// AddEncoded adds those of files that are descriptors, without their comments.
func (s Set) AddEncoded(files [][]byte) {
	for _, data := range files {
		file := new(descriptorpb.FileDescriptorProto)
		if proto.Unmarshal(data, file) == nil {
			file.SourceCodeInfo = nil
			s[file.GetName()] = file
		}
	}
}

// get returns a file of the set, or else a well-known one, or nil.
func (s Set) get(name string) *descriptorpb.FileDescriptorProto {
	if s[name] == nil && strings.HasPrefix(name, "google/protobuf/") {
		if file, err := protoregistry.GlobalFiles.FindFileByPath(name); err == nil {
			return protodesc.ToFileDescriptorProto(file)
		}
	}
	return s[name]
}

// Missing returns the files that are imported and not in the set, sorted.
func (s Set) Missing() (names []string) {
	for _, file := range s {
		for _, name := range file.Dependency {
			if s.get(name) == nil {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Build links the files. It leaves out those that are wrong, and returns the first such error
// beside the rest. A type that is missing gets no fields, so its messages are read by number.
func (s Set) Build() (files *protoregistry.Files, firstErr error) {
	files = new(protoregistry.Files)
	visited := map[string]bool{}
	var add func(name string)
	add = func(name string) {
		if visited[name] {
			return
		}
		visited[name] = true
		described := s.get(name)
		if described == nil {
			return
		}
		for _, imported := range described.Dependency {
			add(imported)
		}
		file, err := protodesc.FileOptions{AllowUnresolvable: true}.New(described, files)
		if err == nil {
			err = files.RegisterFile(file)
		}
		firstErr = cmp.Or(firstErr, err)
	}
	for _, name := range slices.Sorted(maps.Keys(s)) {
		add(name)
	}
	return files, firstErr
}
