package share

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"5%": "1/20", "0.05": "1/20", ".05": "1/20", "5 %": "1/20", "0": "0/1", "0%": "0/1", "100%": "1/1", "1.0": "1/1", "99.9%": "999/1000",
	} {
		if got, err := Parse(text); err != nil || got.String() != want {
			t.Errorf("Parse(%q) = %v, %v; want %s", text, got, err, want)
		}
	}
}

func TestParseNamesWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"5": "ambiguous", "1": "ambiguous", "99.5": "ambiguous", "101%": "more than the whole",
		"": "not a share", "-1%": "not a share", "0,05": "not a share", "1/20": "not a share", "NaN": "not a share",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q) = %v; want an error with %q", text, err, want)
		}
	}
}
