//go:build unix && django

package main

import (
	"net/url"
	"regexp"
	"strings"
	"testing"
)

// forkDjango starts two copies of Django's admin, each with its own database and SECRET_KEY, and a
// sidecar in front of them. The arguments are the test path's.
func forkDjango(t *testing.T, args ...string) (s *process, prod string) {
	t.Parallel()
	start := func(args ...string) func() string {
		return startProgram(t, "/usr/bin/python3", append([]string{"testdata/django_admin.py"}, args...)...)
	}
	awaitProd, awaitTest := start(), start(args...)
	prod = awaitProd()
	return startSidecar(t, t.TempDir(), legsConfig(prod, awaitTest())+forkWrites), prod
}

// An adminUser uses Django's admin as a browser would.
type adminUser struct {
	*visitor
	secrets []string // the cookies and anti-forgery values that it was given
}

var antiForgeryField = regexp.MustCompile(`name="csrfmiddlewaretoken" value="(\w+)"`)

// see fails the test unless the page has the text.
func (u *adminUser) see(text, page string) string {
	u.t.Helper()
	if !strings.Contains(page, text) {
		u.t.Fatalf("%q is not in:\n%s", text, page)
	}
	for _, cookie := range u.client.Jar.Cookies(must(url.Parse(u.urls[0]))) {
		u.secrets = append(u.secrets, cookie.Value)
	}
	return page
}

func (u *adminUser) open(path, text string) string {
	u.t.Helper()
	return u.see(text, u.ask("GET", "/admin/"+path, ""))
}

// submit opens the form at path, and posts it with these fields. It should lead to a page with the text.
func (u *adminUser) submit(path, fields, text string) {
	u.t.Helper()
	token := antiForgeryField.FindStringSubmatch(u.open(path, "csrfmiddlewaretoken"))[1]
	u.secrets = append(u.secrets, token)
	u.see(text, u.ask("POST", "/admin/"+path, "csrfmiddlewaretoken="+token+"&"+fields))
}

func (u *adminUser) logIn() {
	u.submit("login/", "username=root&password=dummy-password&next=/admin/", "Site administration")
}

func (u *adminUser) editAndReadBack() {
	u.open("auth/user/", "Thistlewood")
	u.submit("auth/user/3/change/", "username=bo&last_name=Thistledown&email=bo%40example.org&is_active=on"+
		"&date_joined_0=2026-01-05&date_joined_1=03:30:00&initial-date_joined_0=2026-01-05&initial-date_joined_1=03:30:00", "changed successfully")
	u.open("auth/user/3/change/", "Thistledown")
	u.open("auth/user/3/history/", "Changed Last name")
}

func (u *adminUser) work() {
	u.logIn()
	u.editAndReadBack()
	u.submit("auth/group/add/", "name=Auditors", "added successfully")
	u.submit("auth/group/1/delete/", "post=yes", "deleted successfully")
	u.open("logout/", "Logged out")
	u.open("auth/user/", "login-form")
}

func TestDjangoAdminPassesAgainstASecondCopy(t *testing.T) {
	s, _ := forkDjango(t)
	u := adminUser{visitor: newVisitor(t, "staff-1", s)}
	u.work()
	s.stop()
	expectFinding(s, finding{Verdict: "pass", Compared: u.sent})
	expectUnreadable(t, "the lake or the log", s.lakeText()+s.log.String(), append(u.secrets, "Thistle", "@example.org", "dummy-password")...)
}

func TestDjangoAdminFailsIfAnEditIsStoredWrongly(t *testing.T) {
	s, _ := forkDjango(t, "bug")
	u := adminUser{visitor: newVisitor(t, "staff-1", s)}
	u.work()
	s.stop()
	expectFinding(s, finding{Verdict: "fail", Compared: u.sent, Causes: []string{
		"GET /admin/auth/user/ $..['table#result_list'].tbody.tr['td.field-last_name'] value",
		"GET /admin/auth/user/{id}/change/ $..['input#id_last_name']['@value'] value",
	}})
}

func TestDjangoSessionFromBeforeTheSidecarIsNotCompared(t *testing.T) {
	s, prod := forkDjango(t)
	u := adminUser{visitor: newVisitor(t, "staff-1")}
	u.urls = []string{prod}
	u.logIn()
	u.urls = []string{"http://" + s.listen} // cookies do not go by the port
	u.editAndReadBack()
	s.stop()
	expectFinding(s, finding{Verdict: "inconclusive", Uncompared: []string{"test unknown_session"}})
}
