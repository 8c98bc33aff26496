package replay

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// withState runs a test from a golden state, after applying edit to its text. In that
// state, C001 and C003 are done. In version 2, C002 may have written.
func withState(t *testing.T, version string, edit *strings.Replacer, test func(*testing.T, *fixture)) {
	withFixture(t, 0, func(t *testing.T, f *fixture) {
		f.Clients = "testdata/clients.csv"
		for _, golden := range must(filepath.Glob("testdata/state-" + version + "/*")) {
			text := edit.Replace(string(must(os.ReadFile(golden))))
			if err := os.WriteFile(filepath.Join(f.State, filepath.Base(golden)), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		test(t, f)
	})
}

// A run that an earlier release started must resume with the same plan and pair ids.
func TestTheGoldenStateResumes(t *testing.T) {
	t.Parallel()
	withState(t, "v1", strings.NewReplacer(), func(t *testing.T, f *fixture) {
		equal(t, "clients done before", f.mustFinish().Earlier, 2)
		equal(t, "pairs", f.pairIDs(), map[string]string{"d82e10635645a721677da3d2138c0ce8": "C002"})
		equal(t, "the plan", f.manifests[0].Plan, "cde24a7a09125fdd")
		equal(t, "the plan's file", string(must(os.ReadFile(filepath.Join(f.State, planFile)))), string(must(os.ReadFile("testdata/state-v2/"+planFile))))
	})
	withState(t, "v2", strings.NewReplacer(), func(t *testing.T, f *fixture) {
		equal(t, "clients done before", f.mustFinish().Earlier, 2)
		equal(t, "requests", len(f.sent), 0)
		equal(t, "the manifest", f.doneInManifests(), map[string]string{"C002": "0 " + unknownFate})
	})
}

const planFile = "run-week-6df37daaa46c.plan"

func TestAStateOfVersion1CannotLeadToASecondWrite(t *testing.T) {
	t.Parallel()
	withState(t, "v1", strings.NewReplacer(), func(t *testing.T, f *fixture) {
		f.Writes = true
		f.mustFail("kept no note of its writes")
		f.Shard, f.Shards = 2, 2
		f.mustFail("another number of shards (1)")
		equal(t, "requests", len(f.sent), 0)
	})
	withState(t, "v1", strings.NewReplacer(`"open":[1],"finished":false`, `"open":[],"finished":true`), func(t *testing.T, f *fixture) {
		f.Writes = true
		equal(t, "finished already", f.mustFinish().AlreadyFinished, true)
	})
}

func TestAStateThatCannotBeTrustedIsRefused(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ old, new, want string }{
		{`"v":2`, `"v":3`, "has version 3"},
		{`"serial":6}`, ``, "is damaged"},
		{`"wrote":[1],`, ``, "is damaged"},
		{`"open":[1]`, `"open":[3]`, "is damaged"},
		{`"shard":1`, `"shard":2`, "is damaged"},
	} {
		withState(t, "v2", strings.NewReplacer(c.old, c.new), func(t *testing.T, f *fixture) {
			f.mustFail(c.want)
			equal(t, "requests", len(f.sent), 0)
		})
	}
}
