package pattern

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/darkfork/darkfork/parity/internal/score"
	"github.com/darkfork/darkfork/redact"
)

func example(prod, test string) *score.Example {
	return &score.Example{Delta: 1, Values: score.Values{Prod: prod, Test: test}}
}

func TestRandomDifferencesHaveNoPattern(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const start, twoDays = 1798193220, 2 * 24 * 3600
	for name, value := range map[string]func() string{
		"amounts": func() string { return fmt.Sprintf("%.2f", random.Float64()*2000-500) },
		"floats":  func() string { return fmt.Sprint(random.ExpFloat64()) },
		"counts":  func() string { return strconv.Itoa(random.IntN(1000)) },
		"epochs":  func() string { return strconv.Itoa(start + random.IntN(twoDays)) },
		"times": func() string {
			return time.Unix(start+random.Int64N(twoDays), 0).UTC().Format(`"` + time.RFC3339 + `"`)
		},
		"words": func() string { return fmt.Sprintf(`"w%06x"`, random.IntN(1<<24)) },
	} {
		for _, clients := range []int{1, 2, 3, 5, 20, 60} {
			const runs = 100
			var claims []string
			for range runs {
				var examples []*score.Example
				for len(examples) < clients {
					if e := example(value(), value()); e.Prod != e.Test {
						examples = append(examples, e)
					}
				}
				if p, found := Find(examples); found {
					claims = append(claims, fmt.Sprint(p.Text, " of ", examples[0].Values))
				}
			}
			// One number is now and then ten times another.
			if clients > 1 && len(claims) > 0 || len(claims) > runs/100 {
				t.Errorf("%d random %s: %q", clients, name, claims)
			}
		}
	}
}

func TestTokensShowWhatTheirRecordsSay(t *testing.T) {
	for _, c := range []struct {
		hows []redact.How
		want string
	}{
		{[]redact.How{redact.Case, redact.Case}, "case"}, {[]redact.How{redact.Cut}, "cut"},
		{[]redact.How{redact.Case, redact.Spaces}, ""}, {[]redact.How{redact.Other}, ""}, {[]redact.How{""}, ""},
	} {
		var examples []*score.Example
		for i, how := range c.hows {
			examples = append(examples, example(fmt.Sprintf(`"[word:a%015d]"`, i), fmt.Sprintf(`"[word:b%015d]"`, i)))
			examples[i].How = how
		}
		if p, _ := Find(examples); p.Kind != c.want {
			t.Errorf("%q: got %q, want %q", c.hows, p.Kind, c.want)
		}
	}
}

func TestAClientWithNoExampleShowsNoPattern(t *testing.T) {
	if p, found := Find([]*score.Example{example("1", "100"), nil}); found {
		t.Errorf("got %+v", p)
	}
}

func BenchmarkFind(b *testing.B) {
	examples := make([]*score.Example, 150_000)
	for i := range examples {
		examples[i] = example(fmt.Sprintf("%d.25", i+1), fmt.Sprintf("%d25", i+1))
	}
	for b.Loop() {
		Find(examples)
	}
}
