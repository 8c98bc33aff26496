package schema

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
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
	"github.com/darkfork/darkfork/internal/protofile"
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
	bank := protodesc.ToFileDescriptorProto(must(grpctest.Files().FindFileByPath("bank.proto")))
	f.Add(must(proto.Marshal(&descriptorpb.FileDescriptorSet{File: []*descriptorpb.FileDescriptorProto{bank}})))
	f.Fuzz(func(t *testing.T, answer []byte) {
		set := protofile.Set{}
		set.AddEncoded(fieldsOf([][]byte{answer}, 1))
		if files, err := set.Build(); err == nil && files.NumFiles() < len(set) {
			t.Errorf("%d files of %d were built, with no error", files.NumFiles(), len(set))
		}
	})
}
