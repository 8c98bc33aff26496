//go:build unix && django

package main

import (
	"bufio"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
)

// startDjango starts Django's admin, and returns a function that waits for its URL.
func startDjango(t *testing.T, lastName string) (url func() string) {
	cmd := exec.CommandContext(t.Context(), "/usr/bin/python3", "testdata/django_admin.py", ":memory:", lastName)
	var log strings.Builder
	cmd.Stderr = &log
	lines := bufio.NewScanner(must(cmd.StdoutPipe()))
	must(0, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return func() string {
		if !lines.Scan() {
			t.Fatalf("Django did not start: %v\n%s", cmd.Wait(), &log)
		}
		return "http://127.0.0.1:" + lines.Text()
	}
}

func TestDjangoAdmin(t *testing.T) {
	t.Parallel()
	starting := []func() string{startDjango(t, "Thistlewood"), startDjango(t, "Thistlewood"), startDjango(t, "Thistledown")}
	prod, same, changed := starting[0](), starting[1](), starting[2]()
	const token = "['input[name=csrfmiddlewaretoken]']['@value']"

	for _, c := range []struct {
		why, config, verdict string
		causes               []string
	}{
		{"against itself", legsConfig(prod, same) + "control: " + prod, "pass", nil},
		{"with one cell changed", legsConfig(prod, changed) + "control: " + prod, "fail", []string{
			"$..['table#result_list'].tbody.tr['td.field-last_name']",
		}},
		{"with no control leg", legsConfig(prod, same), "fail", []string{
			"$..['form#changelist-form']" + token, "$..['form#group_form']" + token, "$..['form#login-form']" + token, "$..['form#user_form']" + token,
		}},
		{"with a rule in its place", legsConfig(prod, same) + `parity: {rules: [{path: "$..` + token + `", ignore: true}]}`, "pass", nil},
	} {
		s := startSidecar(t, t.TempDir(), c.config+"\n")
		s.get("/admin/login/", "X-Client-Id: staff-1")
		for _, page := range []string{"", "auth/user/", "auth/user/2/change/", "auth/group/add/"} {
			if html := s.get("/admin/"+page, "X-Client-Id: staff-1", "Cookie: sessionid=dummy-session"); !strings.Contains(html, "Log out") {
				t.Fatalf("/admin/%s is not logged in:\n%s", page, html)
			}
		}
		s.stop()

		parity := command(t, "parity", "lake", "--config", "darkfork.yaml", "--format", "json")
		parity.Dir = s.dir
		out, _ := parity.Output() // the exit code repeats the verdict
		var causes []string
		for _, path := range gjson.GetBytes(out, "causes.#.path").Array() {
			causes = append(causes, path.Str)
		}
		slices.Sort(causes)
		got := []any{gjson.GetBytes(out, "verdict").Str, gjson.GetBytes(out, "pairs.compared").Int(), causes}
		if diff := cmp.Diff([]any{c.verdict, int64(5), c.causes}, got); diff != "" {
			t.Errorf("%s: %s", c.why, diff)
		}
		if text := s.lakeText(); strings.Contains(text, "Thistle") || strings.Contains(text, "@example.org") {
			t.Errorf("%s: the lake holds a name or an address", c.why)
		}
	}
}
