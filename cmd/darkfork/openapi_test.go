//go:build unix

package main

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
)

const petStore = `openapi: 3.0.3
servers: [{url: 'https://pets.example/v1'}]
paths:
  /pets/{petId}: {get: {}, delete: {}}
  /pets/mine: {get: {}}
  /pets: {get: {}}
  /search: {post: {x-read-only: true}}
  /files/{type}.{owner}: {get: {}}
  /broken: {get: {}}
  /ping: {get: {}}
`

func TestOperationsWithAndWithoutTheDocumentAtRecording(t *testing.T) {
	t.Parallel()
	for _, key := range []string{"openapi: api.yaml\n", ""} {
		var writes atomic.Int64
		prod := startServer(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/v1/broken" {
				w.WriteHeader(http.StatusInternalServerError)
			}
		})
		test := startServer(t, func(_ http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodGet {
				writes.Add(1)
			}
		})
		dir := t.TempDir()
		writeFile(t, filepath.Join(dir, "api.yaml"), petStore)
		config := legsConfig(prod, test) + key + "parity: {rules: [{route: GET /v1/ping, ignore: true}]}\n"
		s := startSidecar(t, dir, config)
		s.reload(config + "test_timeout: 9s\n") // which must keep the document's routes
		for _, line := range []string{"GET /pets/7", "GET /pets/rex", "GET /pets/mine", "DELETE /pets/7", "POST /search", "GET /files/cv.quill", "GET /broken", "GET /ping"} {
			method, path, _ := strings.Cut(line, " ")
			send(t, http.DefaultClient, method, "http://"+s.listen+"/v1"+path, "", "X-Client-Id: a")
		}
		s.stop()
		if lake := s.lakeText(); key != "" && (!strings.Contains(lake, `"GET /v1/pets/{petId}"`) || strings.Contains(lake, "/rex") || strings.Contains(lake, "quill")) {
			t.Errorf("the lake lacks the document's route, or shows a parameter:\n%s", lake)
		}
		if writes.Load() > 0 {
			t.Error("a write was forked")
		}

		cmd := command(t, "parity", "--config", "darkfork.yaml", "--openapi", "api.yaml", "--format", "json")
		cmd.Dir = dir
		report, _ := cmd.Output() // the verdict does not matter here
		var got []string
		for _, o := range gjson.GetBytes(report, "operations").Array() {
			got = append(got, fmt.Sprintf("%s: %s %s", o.Get("route"), o.Get("state"), o.Get("requests")))
		}
		want := []string{
			"GET /v1/broken: uncompared 1", "GET /v1/files/{type}.{owner}: compared 1", "GET /v1/pets: never called 0", "GET /v1/pets/mine: compared 1",
			"DELETE /v1/pets/{petId}: not forked 1", "GET /v1/pets/{petId}: compared 2", "GET /v1/ping: uncompared 1", "POST /v1/search: not forked 1",
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("recorded with %q: %s", key, diff)
		}
	}
}

func TestReplayTakesItsRoutesFromTheDocument(t *testing.T) {
	t.Parallel()
	dir, service := t.TempDir(), startServer(t, func(http.ResponseWriter, *http.Request) {})
	writeFile(t, filepath.Join(dir, "api.yaml"), petStore)
	writeFile(t, filepath.Join(dir, "other.yaml"), strings.Replace(petStore, "/v1", "/v2", 1))
	writeFile(t, filepath.Join(dir, "clients.csv"), "id\n7\n")
	writeFile(t, filepath.Join(dir, "darkfork.yaml"), legsConfig(service, service)+"clients: clients.csv\nroutes: [{match: 'GET /v1/files/{all...}'}]\n")
	darkfork := func(args ...string) string {
		cmd := command(t, append(args, "--config", "darkfork.yaml")...)
		cmd.Dir = dir
		out, _ := cmd.CombinedOutput()
		return string(out)
	}
	darkfork("replay", "--openapi", "api.yaml", "--request", "GET /v1/pets/{{client}}", "--request", "GET /v1/files/{{client}}.pdf")
	for _, c := range [][2]string{
		{readFiles(filepath.Join(dir, "lake")), `"GET /v1/pets/{petId}"`},
		{readFiles(filepath.Join(dir, "lake")), `"GET /v1/files/{all...}"`}, // the config's route comes first
		{darkfork("replay", "--openapi", "api.yaml", "--request", "POST /v1/search"), "is a write"},
		{darkfork("parity", "--openapi", "other.yaml", "--format", "json"), "check that its servers or basePath have the prefix"},
		{darkfork("parity", "--openapi", "darkfork.yaml"), "--openapi: darkfork.yaml: it has no openapi or swagger key"},
	} {
		if !strings.Contains(c[0], c[1]) {
			t.Errorf("want %s in:\n%s", c[1], c[0])
		}
	}
}
