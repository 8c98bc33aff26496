package server_test

import (
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/darkfork/darkfork/internal/strictyaml"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/server"
)

func (s site) try(rule string) reply { return s.get("/api/v1/try?rule=" + url.QueryEscape(rule)) }

func rulesIn(config string) []parity.Rule {
	var file struct {
		Parity parity.Options `yaml:"parity"`
	}
	must(0, strictyaml.Decode("the config", []byte(config), &file))
	return file.Parity.Rules
}

func TestATrialSaysWhomARuleTurnsAndChangesNothing(t *testing.T) {
	s := startSite(t, threeClients, server.Options{})
	before := s.get("/api/v1/report").body
	for rule, want := range map[string]string{
		"{path: $.total, tolerance: 2}":                             `["fail","pass",[{"client":"c","from":"fail","to":"pass"}]]`,
		"path: $.total\ntolerance: 1.99":                            `["fail","fail",[]]`,
		"- {path: $.other, ignore: true}\n- {path: $, exact: true}": `["fail","fail",[{"client":"b","from":"pass","to":"fail"}]]`,
		"parity:\n  rules: [{path: $.total, ignore: true}]":         `["fail","pass",[{"client":"c","from":"fail","to":"pass"}]]`,
	} {
		if r := s.try(rule); r.field("[before.verdict,after.verdict,turned]").Raw != want {
			t.Errorf("%s: got %s, want %s", rule, r.body, want)
		}
	}
	if after := s.get("/api/v1/report").body; after != before {
		t.Errorf("the report was\n%s\nand is\n%s", before, after)
	}
}

func TestABadRuleGetsTheConfigsError(t *testing.T) {
	s := startSite(t, threeClients, server.Options{})
	for rule, want := range map[string]string{
		"path: $.total\ntolernce: 1":                 `rule: line 2: unknown key "tolernce": did you mean tolerance?`,
		"- {path: $.a, ignore: true}\n- {path: $.b}": "rule: line 2: the rule does nothing",
		"{path: $.a, within: soon}":                  `"soon" is not a duration`,
		"{cause: 218aee41, accept: why}":             "is not a date",
		"{path: $.a, path: $.b, ignore: true}":       "already defined",
		"parity: {threshold: 50%}":                   `unknown key "threshold"`,
		"{path: [":                                   "this is not YAML",
		"ignore":                                     "takes keys with values",
		"[]":                                         "there is none",
		"# nothing":                                  "there is none",
		"{path: $, exact: true}\n---\n{path: $}":     "a second document",
		"- &a\n  path: $\n  <<:\n    <<: *a":         "merges itself",
	} {
		if r := s.try(rule); r.status != http.StatusBadRequest || !strings.Contains(r.field("error").Str, want) {
			t.Errorf("%s: got %d %s, want %s", rule, r.status, r.body, want)
		}
	}
}

func TestTheYAMLOfATrialMeansWhatWasTried(t *testing.T) {
	r := startSite(t, threeClients, server.Options{}).try(`
- {route: 'GET /a/{id}', path: "$['a: #b'][*]", key: [id, 'null'], numeric: true, tolerance: 1e-2, within: 0s, optional: true}
- &moved {path: $.a, test_path: $.b, allow_added: true, unordered: true, map: true, exact: true}
- {<<: *moved, path: $.c}
- {status: {200: 201, OK: NOT_FOUND}}
- uncompared_if: |
    prod.text == "\\" ||
    test.text == '"'
- {cause: 01234567, accept: "it's \u202e known\n- {path: $, ignore: true}", until: 2027-03-01}`)
	want := []parity.Rule{
		{Route: "GET /a/{id}", Path: "$['a: #b'][*]", Key: []string{"id", "null"}, Numeric: true, Tolerance: "1e-2", Within: new(time.Duration(0)), Optional: true},
		{Path: "$.a", TestPath: "$.b", AllowAdded: true, Unordered: true, Map: true, Exact: true},
		{Path: "$.c", TestPath: "$.b", AllowAdded: true, Unordered: true, Map: true, Exact: true},
		{Status: map[string]string{"200": "201", "OK": "NOT_FOUND"}},
		{UncomparedIf: "prod.text == \"\\\\\" ||\ntest.text == '\"'\n"},
		{Cause: "01234567", Accept: "it's \u202e known\n- {path: $, ignore: true}", Until: "2027-03-01"},
	}
	if text := r.field("yaml").Str; !reflect.DeepEqual(rulesIn(text), want) || strings.Contains(text, "\u202e") {
		t.Errorf("got %s", r.body)
	}
}

func TestEachDraftClearsItsCause(t *testing.T) {
	for first, record := range map[string]string{
		"tolerance: 0.3}":              pairLine("a", `{"fee":1.0}`, `{"fee":1.3}`),
		"tolerance: 200}":              pairLine("a", `{"it's: #1":[31.5]}`, `{"it's: #1":[150.0]}`),
		"2027-01-24}":                  pairLine("a", `{"fee":1.5}`, `{"fee":150.0}`),
		"numeric: true, tolerance: 2}": pairLine("a", `{"fee":"1.00"}`, `{"fee":"2.25"}`),
		"numeric: true}":               pairLine("a", `{"version":1000}`, `{"version":1001}`),
		"numeric: true, exact: true}":  pairLine("a", `{"risk":3}`, `{"risk":"3"}`),
		"within: 1h0m0s}":              pairLine("a", `{"at":"2026-12-25T10:00:00Z"}`, `{"at":"2026-12-25T11:00:00Z"}`),
		"optional: true}":              pairLine("a", `{"a":1,"note":null}`, `{"a":1}`),
		"allow_added: true}":           pairLine("a", `{"a":1}`, `{"a":1,"b":2}`),
		"unordered: true}":             pairLine("a", `{"tags":["x","y"]}`, `{"tags":["y","x"]}`),
		`upper(test)"}`:                pairLine("a", `{"status":"open"}`, `{"status":"OPEN"}`),
		`status: {"200": "201"}}`:      strings.Replace(pairLine("a", `1`, `1`), `"test":{"status":200`, `"test":{"status":201`, 1),
		"until: 2027-01-24}":           strings.Replace(pairLine("a", `1`, `1`), `"test":{"status":200`, `"test":{"status":500`, 1),
	} {
		s := startSite(t, record, server.Options{})
		drafts := s.get("/page/drafts?cause=" + s.get("/api/v1/report").field("causes.0.id").Str)
		if !strings.HasSuffix(drafts.field("0.yaml").Str, first) || !strings.Contains(drafts.body, "accept: ") || !strings.Contains(drafts.body, "ignore: ") {
			t.Errorf("want %s first, and an accept and an ignore: %s", first, drafts.body)
		}
		for _, draft := range drafts.field("#.yaml").Array() {
			if r := s.try(draft.Str); r.field("[before.clients.fail,after.clients.fail]").Raw != "[1,0]" {
				t.Errorf("%s: got %s", draft, r.body)
			}
		}
	}
}

func TestADraftAcceptsAWholeBug(t *testing.T) {
	var records string
	for _, client := range strings.Split("abcdefghijkl", "") {
		records += pairLine(client, `{"fee":1.5,"total":11.5}`, `{"fee":3.5,"total":13.5}`)
	}
	s := startSite(t, records+pairLine("z", `{}`, `{}`), server.Options{})
	drafts := s.get("/page/drafts?cause=" + s.get("/api/v1/report").field("causes.1.id").Str)
	for name, want := range map[string]int64{"Accept the cause*": 0, "Accept the bug's 2 causes*": 12} {
		if r := s.try(drafts.field(`#(name%"` + name + `").yaml`).Str); r.status != http.StatusOK || r.field("passes").Int() != want {
			t.Errorf("%s of %s: got %s", name, drafts.body, r.body)
		}
	}
}
