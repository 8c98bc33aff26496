package parity_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/parity"
)

// onTwoRoutes returns n clients that call GET /a and GET /b, and differ in the field named for each, if any.
func onTwoRoutes(n int, fields ...string) (all []string) {
	for range n {
		client := "c" + newID()
		for i, route := range []string{"GET /a", "GET /b"} {
			p := bodies(`{}`, `{}`)
			if fields[i] != "" {
				p = bodies(`{"`+fields[i]+`":100}`, `{"`+fields[i]+`":150}`)
			}
			p.client, p.route = client, route
			all = append(all, p.line())
		}
	}
	return all
}

func TestCausesThatHitTheSameClientsAreOneBug(t *testing.T) {
	type lake = [][]string
	for _, c := range []struct {
		why  string
		lake lake
		want string
	}{
		{"in one answer", lake{differingIn(40), differingIn(60, "x", "y")}, "$.x+$.y: 60 clients, fixes 60, 1.00"},
		{"of a single client", lake{differingIn(1, "x", "y")}, "$.x+$.y: 1 clients, fixes 1, 1.00"},
		{"nearly the same", lake{differingIn(40), differingIn(57, "x", "y"), differingIn(2, "x"), differingIn(1, "y")}, "$.x+$.y: 60 clients, fixes 60, 1.00"},
		{"half are not the same", lake{differingIn(40), differingIn(30, "x", "y"), differingIn(30, "x")}, "$.x: 60 clients, fixes 30, 0.70; $.y: 30 clients, fixes 0, 1.00"},
		{"nearly all overlap with all anyway", lake{differingIn(95, "x", "y"), differingIn(5, "x")}, "$.x: 100 clients, fixes 5, 0.05; $.y: 95 clients, fixes 0, 1.00"},
		{"a client with another bug is not fixed", lake{differingIn(8, "x", "y"), differingIn(2, "x", "y", "z")}, "$.x+$.y: 10 clients, fixes 8, 0.80; $.z: 2 clients, fixes 0, 1.00"},
		{"two routes, for the same few", lake{onTwoRoutes(45, "", ""), onTwoRoutes(5, "x", "y")}, "$.x+$.y: 5 clients, fixes 5, 1.00"},
		{"two routes, for one client", lake{onTwoRoutes(49, "", ""), onTwoRoutes(1, "x", "y")}, "$.x+$.y: 1 clients, fixes 1, 1.00"},
		{"two routes, for all", lake{onTwoRoutes(50, "x", "y")}, "$.x+$.y: 50 clients, fixes 50, 1.00"},
		{"for all that call them", lake{differingIn(50), onTwoRoutes(50, "x", "y")}, "$.x+$.y: 50 clients, fixes 50, 1.00"},
		{"three of ten", lake{onTwoRoutes(7, "", ""), onTwoRoutes(3, "x", "y")}, "$.x+$.y: 3 clients, fixes 3, 1.00"},
	} {
		r := run(t, parity.Options{}, c.lake...)
		var got []string
		causes := r.Causes
		for _, b := range r.Bugs {
			var paths []string
			for i, id := range b.Causes {
				if causes[i].ID != id || causes[i].Bug != b.ID || causes[i].Fixes != b.Fixes || causes[i].PassRateAfter != b.PassRateAfter {
					t.Errorf("%s: the cause %+v does not fit the place of %s in the bug %+v", c.why, causes[i], id, b)
				}
				paths = append(paths, causes[i].Path)
			}
			causes = slices.Delete(causes, 0, len(paths))
			got = append(got, fmt.Sprintf("%s: %d clients, fixes %d, %.2f", strings.Join(paths, "+"), b.Clients, b.Fixes, b.PassRateAfter))
		}
		if got := strings.Join(got, "; "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.why, got, c.want)
		}
	}
}
