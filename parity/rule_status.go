package parity

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/darkfork/darkfork/internal/grpcstatus"
)

// A statusChange is an outcome of production's, and the one that the test path is meant to have
// in its place.
type statusChange struct{ prod, test outcome }

func compileStatus(status map[string]string) (changes []statusChange, err error) {
	for _, from := range slices.Sorted(maps.Keys(status)) {
		var c statusChange
		if c.prod, err = parseOutcome(from); err != nil {
			return nil, err
		}
		if c.test, err = parseOutcome(status[from]); err != nil {
			return nil, err
		}
		changes = append(changes, c)
	}
	return changes, nil
}

// parseOutcome reads an outcome as reports show it, or a gRPC code's name alone.
func parseOutcome(text string) (outcome, error) {
	if status, err := strconv.Atoi(text); err == nil && status >= 100 && status <= 599 {
		return httpOutcome(status), nil
	}
	protocol, code, qualified := strings.Cut(text, " ")
	if !qualified {
		protocol, code = "grpc", text
	}
	switch isGRPC := slices.ContainsFunc(grpcstatus.Codes[:], func(c grpcstatus.Code) bool { return c.Name == code }); {
	case protocol == "grpc" && code == "OK":
		return httpOutcome(http.StatusOK), nil
	case protocol == "grpc" && isGRPC, code != "" && slices.Contains([]string{"graphql", "jsonrpc", "soap"}, protocol):
		return errorOutcome(protocol, strings.Split(code, ", ")...), nil
	}
	return outcome{}, fmt.Errorf("status %q is not an outcome: write one as reports do, such as 201, NOT_FOUND or graphql BAD_USER_INPUT", text)
}

// statusRuleFor returns the last rule by which the test path's outcome is intended, or nil. It
// adds the rules that name production's outcome to the pair.
func (c *comparer) statusRuleFor(a *answers, rules []*rule) (intending *rule) {
	for _, r := range rules {
		for _, change := range r.statuses {
			if !change.prod.equal(a.prod.outcome) {
				continue
			}
			c.pair.Matched = append(c.pair.Matched, r.ID)
			if change.test.equal(a.test.outcome) && !change.test.equal(change.prod) && a.test.Error == "" {
				intending = r
			}
		}
	}
	return intending
}
