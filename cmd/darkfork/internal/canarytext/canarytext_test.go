package canarytext

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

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
