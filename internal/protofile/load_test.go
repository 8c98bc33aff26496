package protofile

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/darkfork/darkfork/internal/grpctest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func descriptorSet(files ...*descriptorpb.FileDescriptorProto) []byte {
	return must(proto.Marshal(&descriptorpb.FileDescriptorSet{File: files}))
}

func TestLoad(t *testing.T) {
	t.Chdir(t.TempDir())
	const head = `syntax = "proto3"; package shop; `
	bank := protodesc.ToFileDescriptorProto(must(grpctest.Files().FindFileByPath("bank.proto")))
	for name, text := range map[string]string{
		"api/shop/v1/cart.proto":  head + `import "shop/v1/item.proto"; import "google/protobuf/empty.proto"; service Cart { rpc Add(Item) returns (google.protobuf.Empty); }`,
		"api/shop/v1/item.proto":  "\ufeff" + head + "\r\nmessage Item {}",
		"api/..data/item.proto":   head + `message Item {}`,
		"other/uses.proto":        head + `import "shop/v1/item.proto"; import "bank.proto"; service Uses { rpc Add(Item) returns (bank.v1beta1234.Account); }`,
		"other/twice.PROTO":       head + `message Item {}`,
		"broken/syntax.proto":     head + "\nmessage {",
		"empty/readme.txt":        "not protobuf at all",
		"bank.pb":                 string(descriptorSet(bank)),
		"bank-without-imports.pb": string(descriptorSet(&descriptorpb.FileDescriptorProto{Name: new("a.proto"), Dependency: []string{"b.proto"}})),
	} {
		must(0, errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)))
	}
	for paths, want := range map[string]string{
		"api/shop/v1/cart.proto":             "shop.Cart",
		"api":                                "shop.Cart",
		"api/shop/v1 api/shop/v1/item.proto": "shop.Cart",
		"bank.pb":                            grpctest.Package + ".Accounts",
		"other/uses.proto api bank.pb":       "shop.Uses",
		"other/uses.proto":                   `uses.proto:1:41: cannot find the import "shop/v1/item.proto"`,
		"api other/twice.PROTO":              `"shop.Item" already defined`,
		"broken":                             "syntax.proto:2:9: syntax error",
		"empty":                              "has no .proto file",
		"empty/readme.txt":                   "is not a descriptor set",
		"bank-without-imports.pb":            "lacks b.proto",
		"nowhere.proto":                      "no such file",
	} {
		files, err := Load(strings.Fields(paths))
		if found, _ := files.FindDescriptorByName(protoreflect.FullName(want)); err == nil && found == nil || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got the error %v, want %s", paths, err, want)
		}
	}
}
