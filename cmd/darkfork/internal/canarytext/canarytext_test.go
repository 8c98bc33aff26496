package canarytext

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/canary"
)

func TestWriteShowsStoredExperiments(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	files, err := filepath.Glob("../../../../parity/canary/testdata/v1/shop/*.json")
	check(err)
	slices.Reverse(files) // newest first, as the orchestrator lists them
	experiments := make([]canary.Experiment, len(files))
	for i, file := range files {
		stored, err := os.ReadFile(file)
		check(err)
		check(json.Unmarshal(stored, &experiments[i]))
	}

	var got strings.Builder
	check(Write(&got, experiments))
	want, err := os.ReadFile("testdata/status.txt")
	check(err)
	if diff := cmp.Diff(string(want), got.String()); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyAPassSaysThatItIsForReads(t *testing.T) {
	for verdict, want := range map[parity.Verdict]string{parity.Pass: "PASS for reads  shop v2\n", parity.Fail: "FAIL  shop v2\n"} {
		e := canary.Experiment{Verdict: verdict, Dark: &canary.DarkNumbers{Covers: parity.CoversReads}}
		e.Tenant, e.Version = "shop", "v2"
		var got strings.Builder
		if err := Write(&got, []canary.Experiment{e}); err != nil || !strings.HasPrefix(got.String(), want) {
			t.Errorf("got %q and %v, want it to start with %q", got.String(), err, want)
		}
	}
}
