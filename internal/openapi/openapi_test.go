package openapi_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/internal/openapi"
	"github.com/darkfork/darkfork/internal/seeded"
	"github.com/darkfork/darkfork/proxy"
)

func operations(t *testing.T, text string) string {
	t.Helper()
	all, err := openapi.Parse([]byte(text))
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	var lines []string
	for _, o := range all {
		lines = append(lines, o.String())
	}
	for _, route := range openapi.Routes(all) {
		if err := (proxy.Route{Match: route}).Validate(); err != nil {
			t.Error(err)
		}
	}
	return strings.Join(lines, ", ")
}

func TestOperations(t *testing.T) {
	const v3, pets = "openapi: 3.1.0\n", "\npaths: {/pets: {get: {}}}"
	for text, want := range map[string]string{
		"swagger: 2.0\nbasePath: /v2/" + pets:                                                                                       "GET /v2/pets",
		"swagger: '2.0'\nbasePath: /" + pets:                                                                                        "GET /pets",
		v3 + "servers: []" + pets:                                                                                                   "GET /pets",
		v3 + "servers: [{url: 'https://a.test:8443/api/v1/'}]" + pets:                                                               "GET /api/v1/pets",
		v3 + "servers: [{url: v1.2}, {url: ./b}, {url: .}]" + pets:                                                                  "GET /v1.2/pets /b/pets /pets",
		v3 + "servers: [{url: a.test/v1}, {url: //b.test/v1}]" + pets:                                                               "GET /v1/pets",
		v3 + "servers: [{url: '{{baseUrl}}/v1'}, localhost/v2]" + pets:                                                              "GET /v1/pets /v2/pets",
		v3 + "servers: [{url: 'http://a.test/{tenant}'}]" + pets:                                                                    "GET /{tenant}/pets",
		v3 + "servers: [{url: '{root}', variables: {root: {default: 'https://a.test/x'}}}]" + pets:                                  "GET /x/pets",
		v3 + "servers: [{url: 'http://{h}/{v}', variables: {h: {default: a, enum: [a, b]}, v: {default: 2, enum: [1, 2]}}}]" + pets: "GET /2/pets /1/pets",
		v3 + "servers: [{url: /a}]\npaths: {/x: {servers: [{url: /b}], get: {}, put: {servers: [{url: /c}]}}}":                      "GET /b/x, PUT /c/x",
		v3 + "paths: {x-note: 1, /a: {summary: s, parameters: [], x-get: {}, query: {}, additionalOperations: {COPY: {}}}, /b: }":   "QUERY /a, COPY /a",
		v3 + "paths: {/a: {$ref: '#/components/pathItems/A', put: {}}}\ncomponents: {pathItems: {A: {get: {}}}}":                    "PUT /a, GET /a",
		v3 + "paths: {'/a/{id}': {get: {}}, /b: {$ref: '#/paths/~1a~1%7Bid%7D'}}":                                                   "GET /a/{id}, GET /b",
		v3 + "x-a: &a {get: {}}\npaths: {/a: *a, /b: {<<: [*a], post: {}}}":                                                         "GET /a, POST /b, GET /b",
		v3 + "paths: {'/a/{x}': {get: {}}, '/a/{y}': {get: {}, put: {}}, '/a/{z}#2': {put: {}}}":                                    "GET /a/{x}, PUT /a/{y}",
		`{"openapi":"3.0.0","info":{"title":"\ud83d\ude00"},"paths":{"\/a":{"get":{}}}}`:                                            "GET /a",
	} {
		if got := operations(t, text); got != want {
			t.Errorf("%s\ngives %s, want %s", text, got, want)
		}
	}
}

func TestTemplates(t *testing.T) {
	for path, want := range map[string]string{
		"/files/{name}.json": "/files/{name}.json", "/c/{base}...{head}": "/c/{base}...{head}", "/{a}{b}": "/{id}",
		"/{pet.id}/{1}/{id:int}/{id?}": "/{pet_id}/{id1}/{id}/{id2}", "/pets/:id": "/pets/{id}", "/{name}:cancel": "/{name}:cancel",
		"/{proxy+}": "/{proxy...}", "/{Key+}/x": "/{Key}/x", "/{name=shelves/*/books/**}": "/shelves/{id}/books/{id2...}",
		"/pets{?limit}": "/pets", "/{Bucket}?acl": "/{Bucket}", "/my pets": "/my%20pets", "/": "/",
	} {
		if got := operations(t, "openapi: 3.0.0\npaths: {'"+path+"': {get: {}}}"); got != "GET "+want {
			t.Errorf("%s gives %s, want %s", path, got, want)
		}
	}
}

func TestAnyPathGivesARouteOrAnError(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"/", "/", "a", "{a}", "{b+}", "{", "}", "*", ":", "...", "?", "#", "=", " ", "%", "é", "1", "{}", "{?q}"})
	seeded.Check(t, func(rt *rapid.T) {
		for range 50 {
			text := `{"swagger":"2.0","paths":{"/` + strings.Join(rapid.SliceOfN(pieces, 0, 8).Draw(rt, "path"), "") + `":{"get":{}}}}`
			all, _ := openapi.Parse([]byte(text))
			for _, route := range openapi.Routes(all) {
				if err := (proxy.Route{Match: route}).Validate(); err != nil {
					rt.Fatal(text, err)
				}
			}
		}
	})
}

func TestAFileAsUsersSaveIt(t *testing.T) {
	for _, clean := range []string{
		"openapi: 3.0.0\ninfo: {title: Café}\npaths:\n  /a:\n    get: {}\n",
		"{\n\t\"openapi\": \"3.0.0\",\n\t\"info\": {\"title\": \"Café\"},\n\t\"paths\": {\"/a\": {\"get\": {}}}\n}\n",
	} {
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
		for _, text := range []string{utf16, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "é", "\xe9"), "\n\n" + clean} {
			if got := operations(t, text); got != "GET /a" {
				t.Errorf("%q gives %s", text, got)
			}
		}
	}
}

func TestErrorsNameTheirCause(t *testing.T) {
	const v3 = "openapi: 3.0.0\n"
	for text, want := range map[string]string{
		"":                                 "it is empty",
		"```yaml\n" + v3:                   "Markdown fence",
		"<!doctype html>":                  "not the page that shows it",
		"prod: http://a.test":              "no openapi or swagger key",
		"swagger: '1.2'":                   `version "1.2"`,
		v3:                                 "no operation under paths",
		v3 + "paths:\n\t/a: {}":            "line 3: found character that cannot start any token: this is not YAML",
		v3 + "---\n" + v3:                  "line 3: a second document",
		"{\n\"openapi\": \"3.0.0\",\n\"pa": "line 3: unexpected end of JSON input",
		v3 + "paths: {pets: {get: {}}}":    `path "pets": a path must start with /`,
		v3 + "paths: {'/{a': {get: {}}}":   "braces do not match",
		v3 + "paths: {/a: {$ref: a.yaml}}": `path "/a": $ref "a.yaml" is in another file`,
		v3 + "paths: {/a: {$ref: '#/b'}}":  "names nothing",
		v3 + "paths: {/a: {$ref: '#/paths/~1a'}}": "in a circle",
	} {
		if _, err := openapi.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %s", text, err, want)
		}
	}
}

func TestNarrowRoutesComeFirst(t *testing.T) {
	want := []string{"GET /a/b", "GET /a/{x}.tar.gz", "GET /a/{x}.gz", "GET /a/{x}", "GET /a/{x...}", "GET /{x}/b"}
	var all []openapi.Operation
	for i := range want {
		all = append(all, openapi.Operation{Method: "GET", Paths: []string{want[len(want)-1-i][len("GET "):]}})
	}
	if diff := cmp.Diff(want, openapi.Routes(all)); diff != "" {
		t.Error(diff)
	}
}
