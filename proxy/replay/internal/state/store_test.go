package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/darkfork/darkfork/internal/s3test"
)

const inS3 = "s3://b/state"

var quiet = slog.New(slog.DiscardHandler)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// openLeased opens a state with a lease, as if it were in S3.
func openLeased(t *testing.T, folder string) (*Store, error) {
	s, err := open(t.Context(), folder, State{Run: "week", Shard: 1}, true, quiet)
	if err == nil {
		t.Cleanup(s.release)
	}
	return s, err
}

// begin opens a state and saves it once, as a replay does before its first request.
func begin(t *testing.T, folder string) *Store {
	t.Helper()
	s, err := openLeased(t, folder)
	must(t, err)
	must(t, s.Advance(t.Context(), Position{}, false))
	return s
}

func expectWrote(t *testing.T, folder, want string) {
	t.Helper()
	s, err := Load(t.Context(), folder, "week", 1)
	must(t, err)
	if got := fmt.Sprint(s.Wrote); got != want {
		t.Errorf("the state notes %s, want %s", got, want)
	}
}

func TestALeaseLastsAsLongAsItsOwner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		folder := t.TempDir()
		first := begin(t, folder)
		time.Sleep(2 * leaseTime) // with nothing to save
		if _, err := openLeased(t, folder); err == nil || !strings.Contains(err.Error(), "another darkfork process is replaying") {
			t.Fatalf("while the owner runs: got %v", err)
		}

		must(t, first.NoteWrite(t.Context(), 4))
		first.release() // as if it were killed, or frozen
		start := time.Now()
		second := begin(t, folder)
		if waited := time.Since(start); waited != leaseTime || !second.Earlier.MayHaveWritten(4) {
			t.Errorf("after a kill: got %+v after %v", second.Earlier, waited)
		}
		if err := first.NoteWrite(t.Context(), 5); !errors.Is(err, errTakenOver) {
			t.Errorf("the old owner got %v", err)
		}

		second.Close(t.Context())
		start = time.Now()
		begin(t, folder)
		if waited := time.Since(start); waited != 0 {
			t.Errorf("after a stop: waited %v", waited)
		}
		expectWrote(t, folder, "[4]")
	})
}

// testOneOfTwoNewOwnersWins needs only If-None-Match.
func testOneOfTwoNewOwnersWins(t *testing.T, folder string) {
	late, err := openLeased(t, folder)
	must(t, err)
	must(t, begin(t, folder).NoteWrite(t.Context(), 1))
	if err := late.Advance(t.Context(), Position{}, false); !errors.Is(err, errTakenOver) {
		t.Errorf("got %v", err)
	}
	late.Close(t.Context())
	expectWrote(t, folder, "[1]")
}

func TestOneOfTwoNewOwnersWins(t *testing.T) {
	s3test.New(t, "b")
	testOneOfTwoNewOwnersWins(t, inS3)
}

func TestAnOwnerInS3ThatWasTakenOverNotesNoWrite(t *testing.T) {
	s3 := s3test.New(t, "b")
	s := begin(t, inS3)
	s3.Put(s.name, string(State{Run: "week", Shard: 1, Owner: "another", Wrote: []int{7}}.encode()))
	if err := s.NoteWrite(t.Context(), 7); !errors.Is(err, errTakenOver) {
		t.Errorf("got %v", err)
	}
	s.Close(t.Context())
	expectWrote(t, inS3, "[7]")
}

// onNextPut applies a fault to the next PUT alone.
func onNextPut(s3 *s3test.Server, fault s3test.Fault) {
	var once sync.Once
	s3.Inject(func(c s3test.Call) (chosen s3test.Fault) {
		if c.Op == http.MethodPut {
			once.Do(func() { chosen = fault })
		}
		return chosen
	})
}

func TestASaveOutlivesTheFaultsOfS3(t *testing.T) {
	s3 := s3test.New(t, "b")
	s := begin(t, inS3)
	onNextPut(s3, func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		serve(httptest.NewRecorder(), r) // it is stored, and the answer is lost
		s3test.Refuse(http.StatusInternalServerError, "InternalError")(w, r, nil)
	})
	must(t, s.NoteWrite(t.Context(), 1))
	onNextPut(s3, s3test.Refuse(http.StatusConflict, "ConditionalRequestConflict"))
	must(t, s.NoteWrite(t.Context(), 2))

	onNextPut(s3, s3test.Refuse(http.StatusForbidden, "AccessDenied"))
	if err := s.NoteWrite(t.Context(), 3); err == nil {
		t.Error("a note that was refused counts as stored")
	}
	s3.Delete(s.name)
	onNextPut(s3, s3test.Refuse(http.StatusNotFound, "NoSuchKey")) // as S3 answers If-Match then
	must(t, s.NoteWrite(t.Context(), 4))
	expectWrote(t, inS3, "[1 2 4]")
}

func TestNotesMadeDuringASaveShareTheNext(t *testing.T) {
	const notes = 20
	s3 := s3test.New(t, "b")
	s := begin(t, inS3)
	s.release()
	onNextPut(s3, func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		for noted := 0; noted < notes; runtime.Gosched() {
			s.mu.Lock()
			noted = len(s.state.Wrote)
			s.mu.Unlock()
		}
		serve(w, r)
	})
	before := len(s3.Calls(http.MethodPut))
	var workers sync.WaitGroup
	for job := range notes {
		workers.Go(func() {
			err := s.NoteWrite(t.Context(), job)
			if text, _ := s3.Get(s.name); err != nil || !slices.Contains(wroteIn(text), job) {
				t.Errorf("job %d got %v, and the state is %s", job, err, text)
			}
		})
	}
	workers.Wait()
	if puts := len(s3.Calls(http.MethodPut)) - before; puts != 2 {
		t.Errorf("%d notes took %d saves", notes, puts)
	}
}

func wroteIn(text string) []int {
	var s State
	_ = json.Unmarshal([]byte(text), &s)
	return s.Wrote
}

func TestALocalStateThatIsDeletedIsPutBack(t *testing.T) {
	folder := t.TempDir()
	s, err := Open(t.Context(), folder, "week", 1, Plan{}, quiet)
	must(t, err)
	defer s.Close(t.Context())
	must(t, errors.Join(s.NoteWrite(t.Context(), 1), os.RemoveAll(folder), s.NoteWrite(t.Context(), 2)))
	expectWrote(t, folder, "[1 2]")
}

func TestOfTwoPlansThatArePinnedAtOnceTheFirstHolds(t *testing.T) {
	s3 := s3test.New(t, "b")
	onNextPut(s3, func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		s3.Put(location(inS3, "week", 0), string(State{Run: "week", Plan: Plan{Shards: 8}}.encode()))
		serve(w, r)
	})
	if err := Pin(t.Context(), inS3, "week", Plan{Shards: 4}); err == nil || !strings.Contains(err.Error(), "another number of shards (8)") {
		t.Errorf("got %v", err)
	}
	must(t, Pin(t.Context(), inS3, "week", Plan{Shards: 8}))
}
