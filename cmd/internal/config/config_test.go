package config

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"

	"github.com/darkfork/darkfork/internal/strictyaml"
	"github.com/darkfork/darkfork/parity/canary"
	"github.com/darkfork/darkfork/proxy"
	"github.com/darkfork/darkfork/proxy/replay"
)

func writeFile(t *testing.T, name, text string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// load reads text as darkfork.yaml in a new working folder.
func load(t *testing.T, text string, args ...string) (*Config, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	writeFile(t, "darkfork.yaml", text)
	var c Config
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.String("config", "darkfork.yaml", "")
	flags.StringVar(&c.Prod.URL, "prod", "", "")
	flags.StringVar(&c.Lake, "lake", "default", "")
	flags.StringVar(&c.Redact.KeyFile, KeyFileFlag, "", "")
	flags.StringSliceVar(&c.Proto, "proto", nil, "")
	c.ReadsOnlyFlag(flags, "")
	flags.Var(&c.MaxBody, "max-body", "")
	if err := flags.Parse(args); err != nil {
		t.Fatal(err)
	}
	return &c, c.Load(t.Context(), flags)
}

func TestErrorsGiveTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"lake: a\nreads-only: true":                         `line 2: unknown key "reads-only": did you mean reads_only?`,
		"test:\n  tls: {authority: a}":                      `line 2: unknown key "authority": use one of ca, cert, key, server_name`,
		"redact:\n  key: hunter2":                           `line 2: unknown key "key": `,
		"routes:\n  - {match: GET /a}\n  - {mach: GET /b}":  `line 3: unknown key "mach": did you mean match?`,
		"routes:\n  - {match: GET /a}\n  - {match: GET b}":  `line 3: route "GET b": match needs a method and a path`,
		"lake: a\nredact:\n  readable: [a, '$.b[']":         `line 3: redact.readable: path "$.b[" cannot be read`,
		"redact: {readable: ['a[*].b']}":                    `line 1: redact.readable: "a[*].b" is neither`,
		"redact: {readable: [meta.id]}":                     `line 1: redact.readable: "meta.id" is neither`,
		"redact:\n  readable: a, b":                         `line 2: redact.readable: "a, b" is neither`,
		"redact: {readable: true}":                          `line 1: redact.readable: "true" is neither`,
		"routes: {match: GET /a}":                           "line 1: routes takes a list",
		"routes: [GET /a]":                                  "line 1: an entry of routes takes keys with values",
		"routes:\n  - match: GET /a\n  -\n":                 "line 3: an entry of routes is empty",
		"parity:\n  rules:\n    - {path: a, ignore: true}":  `line 3: `,
		"parity:\n  rules:\n    - {path: $.a, equal: '=='}": `line 3: `,
		"test_timeout: 10":                                  `line 1: test_timeout: "10" is not a duration`,
		"drain: 0s":                                         "line 1: drain must be above zero",
		"max_legs: -1":                                      "line 1: max_legs must be above zero",
		"max_body: lots":                                    `line 1: max_body: "lots" is not a size`,
		"max_legs: 1.5":                                     `line 1: max_legs: "1.5" is not a whole number`,
		"reads_only: maybe":                                 `line 1: reads_only: "maybe" is not a switch`,
		"test:\n  headers:\n    A: {{env.A}}":               "line 3: A takes one value: put it in quotes",
		"lake: a\nlake: b":                                  `line 2: mapping key "lake" already defined`,
		"lake: a\n---\nlake: b":                             "line 3: a second document",
		"parity:\n\tthreshold: 5%":                          "line 2: found character that cannot start any token: this is not YAML; look for tabs",
		"just words":                                        "line 1: the file takes keys with values",
		"test: &a {<<: *a}":                                 "line 1: ",
	} {
		if _, err := load(t, text); err == nil || !strings.HasPrefix(err.Error(), "darkfork.yaml: "+want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestReadableTakesNamesAndPaths(t *testing.T) {
	for text, want := range map[string]string{`[$]`: "$", `$`: "$", `['$.a[*].b', $.c, Unit Price]`: "$.a[*].b|$.c|Unit Price"} {
		if c, err := load(t, "redact:\n  readable: "+text); err != nil || strings.Join(c.Redact.Readable, "|") != want {
			t.Errorf("%s: got %q, %v", text, c.Redact.Readable, err)
		}
	}
}

func TestEncodingAndLineEndsDoNotMatter(t *testing.T) {
	const clean = "prod: http://a\nrun: 007\nmax_body: 1MiB\nparity:\n  rules:\n    - {path: $.a, tolerance: 0.10}\n    - {path: $.h, key: symbol}\n"
	want, err := load(t, clean)
	if err != nil || want.Prod.URL != "http://a" || want.Run != "007" || want.MaxBody != 1<<20 || want.Parity.Rules[1].Key[0] != "symbol" {
		t.Fatalf("got %+v, %v", want, err)
	}
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, text := range map[string]string{
		"a byte order mark": "\ufeff" + clean,
		"CRLF":              strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":            string(wide),
		"document marks":    "---\n" + clean + "---\n",
		"an empty section":  clean + "routes:\n# none yet\n",
	} {
		if got, err := load(t, text); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%s: %v\n%s", name, err, cmp.Diff(want, got))
		}
	}
	if c, err := load(t, "# nothing yet\n"); err != nil || c.Lake != "default" {
		t.Errorf("an empty file: %+v, %v", c, err)
	}
}

func TestAFlagBeatsAVariableWhichBeatsTheFile(t *testing.T) {
	t.Setenv("DARKFORK_PROD", "variable")
	t.Setenv("DARKFORK_LAKE", "variable")
	c, err := load(t, "prod: {url: file, headers: {A: b}}\nlake: file\nreads_only: true\nmax_body: 5KiB\nproto: file", "--prod=flag", "--reads-only=false", "--proto=a", "--proto=b")
	if err != nil || c.Prod.URL != "flag" || c.Prod.Headers["A"] != "b" || c.Lake != "variable" || !c.ForksWrites() || c.MaxBody != 5120 || strings.Join(c.Proto, " ") != "a b" {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestWhereTheKeyComesFrom(t *testing.T) {
	const one, other = "the first key, long enough", "the other key, long enough"
	fingerprint := func(variable, config string, args ...string) string {
		t.Setenv(keyVariable, variable)
		c, err := load(t, config, args...)
		if err != nil {
			t.Fatal(err)
		}
		writeFile(t, "one", "\ufeff"+one+"\r\n")
		r, err := c.Redactor(slog.Default())
		if err != nil {
			t.Fatal(err)
		}
		return r.Fingerprint()
	}
	want := fingerprint(one, "")
	if fingerprint("", "redact: {key_file: one}") != want {
		t.Error("a key file from an editor is not the key as typed")
	}
	if fingerprint(other, "redact: {key_file: one}") == want {
		t.Error("the file beat the variable")
	}
	if fingerprint(other, "", "--"+KeyFileFlag+"=one") != want {
		t.Error("the variable beat the flag")
	}
}

func TestLegsThatCannotBeLoaded(t *testing.T) {
	for text, want := range map[string]string{
		"test: {headers: {A: '{{env.DARKFORK_UNSET}}'}}": "test.headers: A needs the variable DARKFORK_UNSET",
		"test: {tls: {cert: darkfork.yaml}}":             "test.tls: cert and key go together",
		"test: {tls: {ca: darkfork.yaml}}":               "test.tls: darkfork.yaml holds no certificate",
		"test: {tls: {ca: missing.pem}}":                 "test.tls: open missing.pem",
	} {
		c, err := load(t, text)
		if err == nil {
			_, err = c.Test.Upstream("test", nil)
		}
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestATenantsParityOverridesTheTopLevel(t *testing.T) {
	c, err := load(t, `
parity: {threshold: 1%, min_pass_rate: 90%, rules: [{path: $.all, ignore: true}]}
canary:
  tenants:
    a: &a {proxies: 'http://p', baseline: 'http://b', canary: 'http://c'}
    b: {<<: *a, parity: {threshold: 2%, rules: [{path: $.own, ignore: true}]}}
`)
	if err != nil {
		t.Fatal(err)
	}
	tenants, err := c.Tenants()
	for name, want := range map[string]string{"a": "1% 90% $.all", "b": "2% 90% $.all $.own"} {
		o := tenants[name].Parity
		got := o.Threshold + " " + o.MinPassRate
		for _, rule := range o.Rules {
			got += " " + rule.Path
		}
		if got != want || err != nil {
			t.Errorf("%s: got %s (%v), want %s", name, got, err, want)
		}
	}
}

func TestATokenIsTheSameHoweverItWasSaved(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	for _, text := range []string{"a b", "a b \n", "\ufeffa b\r\n  \r\n", "\xff\xfea\x00 \x00b\x00"} {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		tenants, err1 := ReadTokenFile(file)
		admins, err2 := (&Config{AdminTokenFile: file}).AdminToken()
		if tenants != "a b" || admins != "a b" {
			t.Errorf("%q: got %q (%v) and %q (%v)", text, tenants, err1, admins, err2)
		}
	}
}

func TestTimes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // the fake clock starts at 2000-01-01
		for text, want := range map[string]string{
			"2026-12-25": "2026-12-25T00:00:00Z", "2026-12-25T05:00:00-05:00": "2026-12-25T10:00:00Z",
			"36h": "1999-12-30T12:00:00Z", "7d": "1999-12-25T00:00:00Z",
		} {
			var got Time
			if err := got.Set(text); err != nil || time.Time(got).UTC().Format(time.RFC3339) != want {
				t.Errorf("%s: got %s, %v", text, &got, err)
			}
		}
		for _, text := range []string{"12/01/2026", "7", "-1h", "d"} {
			if new(Time).Set(text) == nil {
				t.Errorf("%s was accepted", text)
			}
		}
	})
}

func TestDocSamplesLoadAndEveryKeyIsDocumented(t *testing.T) {
	pages, _ := filepath.Glob("../../../docs/*.md")
	var manual string
	for _, page := range pages {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		manual += string(text)
	}
	samples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(manual, -1)
	if len(samples) == 0 {
		t.Fatal("the manual has no samples")
	}
	for _, sample := range samples {
		if _, err := load(t, sample[1]); err != nil {
			t.Errorf("%v in:\n%s", err, sample[1])
		}
	}
	for _, section := range []any{
		Config{}, Leg{}, ClientTLS{}, ServerTLS{}, proxy.Route{}, replay.Options{}, replay.Step{}, replay.OAuth2{},
		proxy.LiveCanary{}, Serve{}, Canary{}, Tenant{}, canary.Live{}, canary.Success{},
	} {
		for key := range strictyaml.Keys(reflect.TypeOf(section)) {
			if !strings.Contains(manual, "`"+key+"`") {
				t.Errorf("the manual does not have the key %s", key)
			}
		}
	}
}

func TestListAndMapFlagsSurviveTheFile(t *testing.T) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	list, pairs := flags.StringSlice("key", nil, ""), flags.StringToString("tolerance", nil, "")
	err := flags.Parse([]string{"--key", "a,b", "--tolerance", "total=0.01"})
	if err == nil {
		_, err = new(Config).Apply(File{Name: "f", Text: []byte("lake: l")}, flags, Scope{})
	}
	if got := fmt.Sprint(*list, *pairs); err != nil || got != "[a b] map[total:0.01]" {
		t.Errorf("got %s, %v", got, err)
	}
}
