package clients

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func values(t testing.TB, list *List, name string) (all []Value) {
	t.Helper()
	column, err := list.Column(name)
	if err != nil {
		t.Fatal(err)
	}
	for c := range list.All() {
		all = append(all, c.Get(column))
	}
	return all
}

func TestCellValues(t *testing.T) {
	table := parse(t, "a.csv", "id,note\n007, bare \n2, \" kept \" \n3,\"1 Main St\r\n\r\nUlm, \"\"DE\"\"\"\n4,\n", Options{})
	objects := parse(t, "a.jsonl", `{"id":7,"v":1.50}
{"id":"b","v":"a\"\u00e9"}
{"id":"c","v":{"x": [1]}}
{"id":"d","v":null}
{"id":"e","v":""}
{"id":"f","late":false}`, Options{})
	for _, c := range []struct{ got, want []Value }{
		{values(t, table, "id"), []Value{{Text: "007"}, {Text: "2"}, {Text: "3"}, {Text: "4"}}},
		{values(t, table, "note"), []Value{{Text: "bare"}, {Text: " kept "}, {Text: "1 Main St\n\nUlm, \"DE\""}, {Missing: true}}},
		{values(t, objects, "id")[:2], []Value{{Text: "7", JSON: "7"}, {Text: "b", JSON: `"b"`}}},
		{values(t, objects, "late")[4:], []Value{{Missing: true}, {Text: "false", JSON: "false"}}},
		{values(t, objects, "v"), []Value{
			{Text: "1.50", JSON: "1.50"}, {Text: `a"é`, JSON: `"a\"\u00e9"`}, {Text: `{"x": [1]}`, JSON: `{"x": [1]}`},
			{JSON: "null", Missing: true}, {JSON: `""`, Missing: true}, {Missing: true},
		}},
	} {
		if diff := cmp.Diff(c.want, c.got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestColumnsAreFoundLooselyUnlessThatIsAmbiguous(t *testing.T) {
	list := parse(t, "a.csv", "id,Account No,tier,Tier\n1,2,a,b\n", Options{})
	for name, want := range map[string]string{"account_no": "2", "ACCOUNT-NO": "2", "accountNo": "2", "tier": "a", "Tier": "b"} {
		if got := values(t, list, " "+name)[0].Text; got != want {
			t.Errorf("%q is %q, want %q", name, got, want)
		}
	}
	for name, want := range map[string]string{"TIER": "columns 3 and 4", "plan": `"id", "Account No", "tier", "Tier"`, "": "no column"} {
		if _, err := list.Column(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", name, err, want)
		}
	}
	if _, err := parse(t, "a.txt", "1\n", Options{}).Column("tier"); err == nil || !strings.Contains(err.Error(), "only ids") {
		t.Errorf("got %v", err)
	}
}

func TestTheSumChangesWithTheClients(t *testing.T) {
	sum := func(text string) [32]byte { return parse(t, "a.csv", text, Options{Column: "id"}).Sum() }
	base := sum("id,a,b\n1,x,y\n2,x,\n")
	if sum("B,id,a\ny,1,x\n,2,x\nz,2,z\n") != base {
		t.Error("the order of the columns or a repeat changed the sum")
	}
	for _, other := range []string{"1,x,y\n", "01,x,y\n2,x,\n", "2,x,\n1,x,y\n", "1,x,y\n2,,x\n", "1,xy,\n2,x,\n"} {
		if sum("id,a,b\n"+other) == base {
			t.Errorf("%q has the same sum", other)
		}
	}
}

func TestALongListIsWalkedFromManyGoroutines(t *testing.T) {
	const size = 12000
	var text strings.Builder
	for i := range 2 * size {
		fmt.Fprintf(&text, "c%d,note %d\n", i%size, i)
	}
	list := parse(t, "a.csv", "id,note\n"+text.String(), Options{})
	if repeated, _, _ := list.Skipped(); list.Len() != size || repeated != size || len(list.store.blocks) < 3 {
		t.Fatalf("%d clients and %d repeats in %d blocks", list.Len(), repeated, len(list.store.blocks))
	}
	note, _ := list.Column("note")
	var walkers sync.WaitGroup
	for range 4 {
		walkers.Go(func() {
			all := slices.Collect(list.All())
			for i := range size {
				if c := all[i]; c.ID != fmt.Sprint("c", i) || c.Line != i+2 || c.Get(note).Text != fmt.Sprint("note ", i) {
					t.Errorf("client %d is %+v", i, c)
					return
				}
			}
		})
	}
	walkers.Wait()
}

func TestReadTakesAPathOrStandardInput(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ids.txt")
	if _, err := Read(t.Context(), path, Options{}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
	if err := os.WriteFile(path, []byte("c1\nc2\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	defer func(old *os.File) { os.Stdin = old }(os.Stdin)
	os.Stdin = file
	for _, location := range []string{path, "-"} {
		if list, err := Read(t.Context(), location, Options{}); err != nil || ids(list) != "c1 c2" {
			t.Errorf("%s: %v", location, err)
		}
	}
	stopped, stop := context.WithCancel(t.Context())
	stop()
	if _, err := Read(stopped, path, Options{}); !errors.Is(err, context.Canceled) || !strings.HasPrefix(err.Error(), path) {
		t.Errorf("a stopped read gave %v", err)
	}
}
