package proxy

import "github.com/darkfork/darkfork/proxy/internal/route"

// TestTargets returns a function that gives the path and query that the test leg gets for a request, by
// the TestURL of its route. The function returns "" if that needs a client, and there is none.
func TestTargets(routes []Route) (func(method, target, client string) string, error) {
	policy, err := route.NewPolicy(route.Options{Routes: routes})
	if err != nil {
		return nil, err
	}
	return policy.TestTarget, nil
}
