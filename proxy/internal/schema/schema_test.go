package schema

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/darkfork/darkfork/internal/grpctest"
	"github.com/darkfork/darkfork/proxy/internal/observe"
	"github.com/darkfork/darkfork/proxy/internal/openfiles"
	"github.com/darkfork/darkfork/proxy/internal/upstream"
)

const accounts = grpctest.Package + ".Accounts"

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
		"bank.pb":                            accounts,
		"other/uses.proto api bank.pb":       "shop.Uses",
		"other/uses.proto":                   `uses.proto:1:41: cannot find the import "shop/v1/item.proto"`,
		"api other/twice.PROTO":              `"shop.Item" already defined`,
		"broken":                             "syntax.proto:2:9: syntax error",
		"empty":                              "has no .proto file",
		"empty/readme.txt":                   "is not a descriptor set",
		"bank-without-imports.pb":            "lacks b.proto",
		"nowhere.proto":                      "no such file",
	} {
		if files, err := Load(strings.Fields(paths)); err == nil && !defines(files, want) || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got the error %v, want %s", paths, err, want)
		}
	}
}

func reflectOn(t *testing.T, url string) (*protoregistry.Files, error) {
	shared := upstream.Shared{Files: openfiles.NewGuard(1024), Observer: must(observe.New(nil, nil))}
	return ReflectionOf(must(upstream.New("prod", "", upstream.Options{URL: url}, shared)))(t.Context())
}

func TestReflectionIsBoundedAndTellsARefusal(t *testing.T) {
	if _, err := reflectOn(t, new(grpctest.Server).Start(t).URL); !errors.Is(err, errRefused) {
		t.Errorf("with no reflection: got %v", err)
	}
	endless := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for chunk, err := make([]byte, 1<<16), error(nil); err == nil; {
			_, err = w.Write(chunk)
		}
	}))
	endless.Config.Protocols = new(http.Protocols)
	endless.Config.Protocols.SetUnencryptedHTTP2(true)
	endless.Start()
	defer endless.Close()
	if _, err := reflectOn(t, endless.URL); err == nil || !strings.Contains(err.Error(), "over 8 MiB") {
		t.Errorf("with an endless answer: got %v", err)
	}
}

func TestASourceAsksRarelyAndFollowsADeploy(t *testing.T) {
	bank := grpctest.Files()
	for why, c := range map[string]struct {
		answer   func(asked int64) (*protoregistry.Files, error)
		asked    int64 // in 11 minutes
		hasFiles bool
	}{
		"a deploy adds the service": {func(asked int64) (*protoregistry.Files, error) {
			return map[bool]*protoregistry.Files{true: bank}[asked > 1], nil
		}, 11, true},
		"an outage keeps the schema, and slows the questions": {func(asked int64) (*protoregistry.Files, error) {
			return bank, map[bool]error{true: errors.New("down")}[asked > 1]
		}, 8, true},
		"there is no reflection": {func(int64) (*protoregistry.Files, error) { return nil, errRefused }, 2, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			var asked atomic.Int64
			s := NewSource(nil, func(context.Context) (*protoregistry.Files, error) { return c.answer(asked.Add(1)) }, slog.New(slog.DiscardHandler))
			for start := time.Now(); time.Since(start) < 11*time.Minute; time.Sleep(time.Second) {
				s.Want("any.Service" + time.Now().Format("0405"))
			}
			if has := s.Lookup(accounts) != nil; asked.Load() != c.asked || has != c.hasFiles {
				t.Errorf("%s: asked %d times, and has the schema: %v", why, asked.Load(), has)
			}
		})
	}
}

func TestAReflectionThatHangsHoldsUpRecordsOnce(t *testing.T) {
	bank := grpctest.Files()
	synctest.Test(t, func(t *testing.T) {
		s := NewSource(nil, func(context.Context) (*protoregistry.Files, error) {
			time.Sleep(reflectTimeout)
			return bank, nil
		}, slog.New(slog.DiscardHandler))
		start := time.Now()
		s.Want(accounts)
		s.Await(accounts)
		if s.Await(accounts) != nil || time.Since(start) != maxWait {
			t.Errorf("two records waited %v", time.Since(start))
		}
		if files, err := s.Require(accounts); files == nil {
			t.Errorf("a replay got no schema: %v", err)
		}
	})
}

// FuzzReflected takes what a service might answer to reflection.
func FuzzReflected(f *testing.F) {
	f.Add(descriptorSet(protodesc.ToFileDescriptorProto(must(grpctest.Files().FindFileByPath("bank.proto")))))
	f.Fuzz(func(t *testing.T, answer []byte) {
		set := fileSet{}
		set.addEncoded(fieldsOf([][]byte{answer}, 1))
		if files, err := set.build(); err == nil && files.NumFiles() < len(set) {
			t.Errorf("%d files of %d were built, with no error", files.NumFiles(), len(set))
		}
	})
}
