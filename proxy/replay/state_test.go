package replay

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// withState runs a test from the golden state, after applying edit to its text. In that
// state, C001 and C003 are done.
func withState(t *testing.T, edit *strings.Replacer, test func(*testing.T, *fixture)) {
	withFixture(t, 0, func(t *testing.T, f *fixture) {
		f.Clients = "testdata/clients.csv"
		golden := must(filepath.Glob("testdata/state-v1/*"))[0]
		f.State = filepath.Dir(f.writeFile(filepath.Base(golden), edit.Replace(string(must(os.ReadFile(golden))))))
		test(t, f)
	})
}

// A run that an earlier release started must resume with the same plan and pair ids.
func TestTheGoldenStateResumes(t *testing.T) {
	t.Parallel()
	withState(t, strings.NewReplacer(), func(t *testing.T, f *fixture) {
		equal(t, "clients done before", f.mustFinish().Earlier, 2)
		equal(t, "pairs", f.pairIDs(), map[string]string{"d82e10635645a721677da3d2138c0ce8": "C002"})
		equal(t, "the plan", f.manifests[0].Plan, "cde24a7a09125fdd")
	})
}

func TestAStateThatCannotBeTrustedIsRefused(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ old, new, want string }{
		{`"v":1`, `"v":2`, "has version 2"},
		{`"finished":false}`, ``, "is damaged"},
		{`"open":[1]`, `"open":[3]`, "is damaged"},
		{`"shard":1`, `"shard":2`, "is damaged"},
	} {
		withState(t, strings.NewReplacer(c.old, c.new), func(t *testing.T, f *fixture) {
			f.mustFail(c.want)
			equal(t, "requests", len(f.sent), 0)
		})
	}
}
