package replay

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// withState starts from the golden state, in which C001 and C003 are done, as edit leaves it.
func withState(t *testing.T, edit *strings.Replacer, test func(*testing.T, *rig)) {
	inRig(t, 0, func(t *testing.T, r *rig) {
		r.Clients = "testdata/clients.csv"
		golden := must(filepath.Glob("testdata/state-v1/*"))[0]
		r.State = filepath.Dir(r.file(filepath.Base(golden), edit.Replace(string(must(os.ReadFile(golden))))))
		test(t, r)
	})
}

// A run that an earlier release began must go on, with the plan and the pair ids
// that its records have.
func TestTheGoldenStateGoesOn(t *testing.T) {
	withState(t, strings.NewReplacer(), func(t *testing.T, r *rig) {
		equal(t, "clients done before", r.finish().Earlier, 2)
		equal(t, "pairs", r.ids(), map[string]string{"d82e10635645a721677da3d2138c0ce8": "C002"})
		equal(t, "the plan", r.manifests[0].Plan, "cde24a7a09125fdd")
	})
}

func TestAStateThatCannotBeTrustedIsRefused(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{`"v":1`, `"v":2`, "has version 2"},
		{`"finished":false}`, ``, "is damaged"},
		{`"open":[1]`, `"open":[3]`, "is damaged"},
		{`"shard":1`, `"shard":2`, "is damaged"},
	} {
		withState(t, strings.NewReplacer(c.old, c.new), func(t *testing.T, r *rig) {
			r.fails(c.want)
			equal(t, "requests", len(r.sent), 0)
		})
	}
}
