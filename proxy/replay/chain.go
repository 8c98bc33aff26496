package replay

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/clients"
	"github.com/darkfork/darkfork/proxy/internal/via"
	"github.com/darkfork/darkfork/proxy/replay/internal/extract"
	"github.com/darkfork/darkfork/proxy/replay/internal/template"
)

// A chain is one client on its way through the steps.
//
// Its problems are stored as they are. They name steps, settings and statuses, and
// never a value.
type chain struct {
	*listed
	client  clients.Client
	found   map[string][]*finding // a name is absent until it is extracted
	private []string              // the secrets so far
}

// A finding is an extracted value.
type finding struct {
	template.Value
	name string
	from *finding // the one that its step was repeated for, if any
}

func (l *listed) newChain(c clients.Client) *chain {
	return &chain{listed: l, client: c, private: slices.Clip(l.secrets.values)}
}

// play takes each step that it can. One that fails holds up only those that need
// its values, since the others may still show that the client is hurt.
func (c *chain) play(v *visit) error {
	for i := range c.steps {
		s := &c.steps[i]
		repeats := []*finding{nil}
		if s.ForEach != "" {
			repeats = c.repeats(v, s)
		}
		for repeat, item := range repeats {
			q, err := c.request(s, item, repeat)
			var pair *capture.Pair
			if err == nil {
				if pair, err = v.send(q); err != nil && !errors.As(err, new(unsent)) {
					return err
				}
			}
			if err == nil {
				err = c.learn(s, item, pair)
			}
			if err == nil {
				continue
			}
			if v.fail(fmt.Sprintf("step %d: %v", i+1, err)); s.ProdOnly {
				return nil // what follows a failed login would only be refused
			}
		}
	}
	return nil
}

func (c *chain) repeats(v *visit, s *step) (items []*finding) {
	for _, f := range c.found[s.ForEach] {
		for _, element := range extract.Elements(f.Value) {
			if len(items) == s.MaxRepeats {
				v.fail(fmt.Sprintf("step %d: for_each has more values than max_repeats (%d)", s.index+1, s.MaxRepeats))
				return items
			}
			items = append(items, &finding{element, f.name, f.from})
		}
	}
	return items
}

func (c *chain) request(s *step, item *finding, repeat int) (*request, error) {
	filled, err := s.template.Fill(func(name string) (template.Value, error) {
		if slices.Contains(s.needs, name) {
			return c.extracted(name, item)
		}
		return c.given(name)
	})
	return &request{
		Filled: filled, id: c.pairID(c.client.ID, s, repeat), client: c.client.ID, step: s.index,
		note:          via.Note{Template: s.route, Secrets: c.private, ProdOnly: s.ProdOnly},
		authenticated: s.template.Headers.Has("Authorization"),
	}, err
}

func (c *chain) given(name string) (template.Value, error) {
	if name == "client" {
		return c.id(), nil
	}
	if value, isSecret := c.secrets.get(name); isSecret {
		return value, nil
	}
	cell := c.client.Get(c.columns[name])
	if cell.Missing && cell.JSON == "" {
		cell.JSON = "null"
	}
	return template.Value{Text: cell.Text, JSON: cell.JSON}, nil
}

// id keeps the type that a JSON list gives the ids.
func (c *chain) id() template.Value {
	value := template.Value{Text: c.client.ID}
	if c.ids != nil {
		if cell := c.client.Get(*c.ids); cell.Text == value.Text {
			value.JSON = cell.JSON
		}
	}
	return value
}

// extracted prefers the value that belongs to this repeat: the item itself, one
// that led to it, or one that an earlier step found for the same item.
func (c *chain) extracted(name string, item *finding) (template.Value, error) {
	for f := item; f != nil; f = f.from {
		if f.name == name {
			return f.Value, nil
		}
	}
	candidates := c.found[name]
	related := slices.DeleteFunc(slices.Clone(candidates), func(f *finding) bool { return !item.descendsFrom(f.from) })
	switch {
	case len(related) == 1:
		return related[0].Value, nil
	case len(related) > 1 || item == nil && len(candidates) > 1:
		return template.Value{}, errors.New("has several values: repeat the step with for_each")
	case item == nil && len(candidates) == 1:
		return candidates[0].Value, nil
	}
	return template.Value{}, errors.New("has no value")
}

// descendsFrom reports whether f is ancestor, or was found through it. All come from nil.
func (f *finding) descendsFrom(ancestor *finding) bool {
	for ; f != nil && ancestor != nil; f = f.from {
		if f.name == ancestor.name && f.Text == ancestor.Text {
			return true
		}
	}
	return ancestor == nil
}

// learn takes a step's values from production's answer. A dry run has no pair.
func (c *chain) learn(s *step, item *finding, pair *capture.Pair) (err error) {
	switch {
	case pair == nil || len(s.extracts) == 0 && !s.ProdOnly:
	case pair.Prod.Failure != "":
		return fmt.Errorf("production's leg ended in %s", pair.Prod.Failure)
	case pair.Prod.Status >= http.StatusBadRequest:
		return fmt.Errorf("production answered %d", pair.Prod.Status)
	}
	for _, e := range s.extracts {
		values, missed := []template.Value{mask(e.name)}, error(nil)
		if pair != nil {
			values, missed = e.from.From(pair.Prod.Header, pair.Prod.Body, c.Recording.MaxBody)
		}
		if missed != nil && err == nil {
			err = fmt.Errorf("cannot extract %s: %w", e.name, missed)
		}
		if c.found == nil {
			c.found = map[string][]*finding{}
		}
		for _, value := range values {
			c.found[e.name] = append(c.found[e.name], &finding{value, e.name, item})
			if s.ProdOnly {
				for _, element := range extract.Elements(value) {
					c.private = append(c.private, element.Text)
				}
			}
		}
	}
	return err
}
