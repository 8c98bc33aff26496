package parity

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/internal/phrase"
)

// meetList holds a run's clients against the user's list, and with Reveal names
// them. It changes no verdict.
func (s *settings) meetList(r run, result *Result) error {
	if s.Clients == nil || len(result.Results) == 0 {
		return nil
	}
	if key := s.Redactor.Fingerprint(); len(r.Keys) > 0 && r.Keys[key] == 0 {
		return fmt.Errorf("--clients: the run was recorded under the redaction key %s, and this one is %s: set DARKFORK_REDACT_KEY to the run's", listKeys(r), key)
	}
	places := make(map[string]int, len(result.Results))
	for i := range result.Results {
		places[result.Results[i].Client] = i
	}
	listed, met := 0, 0
	for id := range s.Clients {
		listed++
		token := s.Redactor.Client(id)
		i, inRun := places[token]
		if !inRun {
			continue
		}
		if met++; s.Reveal {
			result.Results[i].Client, result.Results[i].Token = strings.Clone(id), token
		}
	}
	if met < listed {
		result.Warnings = append(result.Warnings, fmt.Sprintf("the run has no verdict on %s of the list's %s", phrase.Number(listed-met), phrase.Count(listed, "client")))
	}
	if others := len(result.Results) - met; others > 0 && s.Reveal {
		result.Warnings = append(result.Warnings, fmt.Sprintf("the list does not reveal %s of the run's %s", phrase.Number(others), phrase.Count(len(result.Results), "client")))
	}
	return nil
}

func listKeys(r run) string {
	return payload.Clip(strings.Join(slices.Sorted(maps.Keys(r.Keys)), ", "), 80)
}
