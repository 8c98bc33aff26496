package parity_test

import (
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/internal/strictyaml"
	"github.com/darkfork/darkfork/parity"
)

func TestACommandHoldsRulesThatCameFromNoFile(t *testing.T) {
	o := parity.Options{Headers: []string{"X-Total"}, Rules: []parity.Rule{
		{Path: "$.at", Within: new(time.Duration(0))},
		{Route: "GET /a/{id}", Status: map[string]string{"200": "201"}},
		{Path: "$['a, b: #c']", Key: []string{"0", "false"}, Tolerance: "0"},
		{Path: "$.x", Equal: "prod == test ||\n  test == " + strings.Repeat(`"long enough to be folded" + `, 9) + `'it'`},
		{Cause: "00000000", Accept: "null", Until: "2027-03-01"},
	}}
	words := o.CommandLine("s3://bucket/pairs", "")
	inline := words[slices.Index(words, "--config")+1]
	var read struct {
		Parity parity.Options `yaml:"parity"`
	}
	root, err := strictyaml.Parse([]byte(inline))
	if err == nil {
		err = strictyaml.DecodeNode(root, &read)
	}
	if err != nil || strings.Contains(inline, "\n") || !reflect.DeepEqual(read.Parity, o) {
		t.Errorf("%s\nis read as %+v, %v", inline, read.Parity, err)
	}
}

func TestAResultHasACommandThoughItsOptionsHadNone(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(filepath.Dir(dir))
	l, err := lake.Open(filepath.Base(dir))
	if err != nil {
		t.Fatal(err)
	}
	r, err := parity.Run(t.Context(), l, parity.Options{Threshold: "1%", Score: "worst", MinClients: 3, Since: time.Unix(86400, 0)})
	want := []string{"darkfork", "parity", dir, "--since", "1970-01-02T00:00:00Z", "--threshold", "1%", "--min-clients", "3"}
	if err != nil || !slices.Equal(r.Command, want) {
		t.Errorf("got %+v, %v, want %q", r, err, want)
	}
}
