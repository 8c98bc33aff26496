//go:build unix && jsonserver

package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
)

// blogThroughSidecar starts two json-servers with these arguments, and creates, reads, changes, lists
// and deletes posts and their comments. It returns the stopped sidecar, and the number of requests.
func blogThroughSidecar(t *testing.T, prodArgs, testArgs string) (*process, int64) {
	t.Parallel()
	if os.Getenv("JSON_SERVER_DIR") == "" {
		t.Fatal("JSON_SERVER_DIR is not set: see docs/contributing.md")
	}
	prod := startProgram(t, "node", strings.Fields("testdata/json_server.cjs "+prodArgs)...)
	test := startProgram(t, "node", strings.Fields("testdata/json_server.cjs "+testArgs)...)
	s := startSidecar(t, t.TempDir(), legsConfig(prod(), test())+forkWrites)
	v := newVisitor(t, "author-1", s)

	// Version 0 counts from 1, so its first post and its first comment have one id, which is also a number of views.
	first := gjson.Get(v.ask("POST", "/posts", `{"title":"Quillfeather","views":1}`), "id")
	second := gjson.Get(v.ask("POST", "/posts", `{"title":"Quillfeather","views":1}`), "id")
	comment := gjson.Get(v.ask("POST", "/comments", fmt.Sprintf(`{"text":"Thistlewood","postId":%s}`, first.Raw)), "id")
	v.ask("GET", "/posts/"+first.String(), "")
	v.ask("PATCH", "/posts/"+second.String(), `{"views":2}`)
	v.ask("GET", "/comments/"+comment.String(), "")
	v.ask("GET", "/comments?postId="+first.String(), "")
	v.ask("GET", "/posts?_embed=comments", "")
	v.ask("DELETE", "/comments/"+comment.String(), "")
	v.ask("DELETE", "/posts/"+first.String(), "")
	v.ask("GET", "/posts", "")
	s.stop()
	expectUnreadable(t, "the lake", s.lakeText(), "Quillfeather", "Thistlewood")
	return s, v.sent
}

func TestJSONServerPassesAgainstASecondCopy(t *testing.T) {
	s, sent := blogThroughSidecar(t, "1", "1")
	expectFinding(s, finding{Verdict: "pass", Compared: sent})
}

func TestJSONServerFailsIfACommentGoesToTheWrongPost(t *testing.T) {
	s, sent := blogThroughSidecar(t, "1", "1 bug")
	expectFinding(s, finding{Verdict: "fail", Compared: sent, Causes: []string{
		"DELETE /comments/{id} $.postId value", "GET /comments $[*] missing", "GET /comments/{id} $.postId value",
		"GET /posts $[*].comments[*] added", "GET /posts $[*].comments[*] missing",
	}})
}

func TestJSONServerUpgradeReportsTheTypeOfIDs(t *testing.T) {
	s, sent := blogThroughSidecar(t, "0", "1")
	got := judgeLake(s)
	// The versions also differ in their headers, and in what a DELETE answers.
	got.Causes = slices.DeleteFunc(got.Causes, func(cause string) bool {
		return strings.Contains(cause, " header:") || strings.HasPrefix(cause, "DELETE") && strings.HasSuffix(cause, " added")
	})
	want := finding{Verdict: "fail", Compared: sent, Causes: []string{
		"GET /comments $[*].id type", "GET /comments $[*].postId type", "GET /comments/{id} $.id type", "GET /comments/{id} $.postId type",
		"GET /posts $[*].comments[*].id type", "GET /posts $[*].comments[*].postId type", "GET /posts $[*].id type", "GET /posts/{id} $.id type",
		"PATCH /posts/{id} $.id type", "POST /comments $.id type", "POST /comments $.postId type", "POST /posts $.id type",
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
