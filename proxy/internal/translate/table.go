package translate

import (
	"context"
	"maps"
	"slices"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/body/edit"
)

const (
	// maxValue is the most bytes of a minted value.
	maxValue = 64 << 10
	// maxKeys bounds the keys that are noted for one request or answer.
	maxKeys = 1 << 16
)

// A direction is the first byte of a key: it says whose value the key has.
type direction string

const (
	toTest direction = ">"
	toProd direction = "<"
)

// A class says what sort of value an entry has.
type class byte

const (
	absent    class = 0
	mintedID  class = 'i' // an id, or what a route's mints names
	sharedID  class = 's' // one that both paths spell alike
	forgotten class = 'x' // a mintedID that the store no longer has
	token     class = 't' // any other value but a cookie

	// A cookie's class says what is known of its session.
	followed  class = 'k' // a write began it on both paths, as a login does
	anonymous class = 'a' // a read did
	doubtful  class = 'd' // it took the place of one that began before the fork did
	foreign   class = 'f' // the same, and the test path has shown that it does not know that one
)

// A value is what a key turns into on the other path.
type value struct {
	class class
	text  string
	// from is the type with which the key's text was minted, and to that of this text.
	from, to edit.Type
}

func (v value) encode() string {
	return string([]byte{byte(v.class), '0' + byte(v.from), '0' + byte(v.to)}) + v.text
}

func decode(s string) value {
	if len(s) < 3 {
		return value{}
	}
	return value{class: class(s[0]), from: edit.Type(s[1] - '0'), to: edit.Type(s[2] - '0'), text: s[3:]}
}

func (v value) isID() bool { return v.class == mintedID || v.class == sharedID }

// A table is the entries that concern one request or answer. For a shared store, the message
// is read twice: first to note the keys that it may have, which one call then fetches, and again to replace the values.
type table struct {
	direction direction
	client    string
	values    map[string]value
	first     []string // the first maxClaimed of their keys that are for all clients
	fetched   bool
	memory    *memory // unless nil, it is asked for each key that values lacks
	full      bool    // there were over maxKeys, or there was no room to look for them
}

// keys returns where a value is stored, the most specific key first. A value of no kind is unique, and
// has one key. A short one has a key for its client too, since some services count for each.
func (t *table) keys(kind, text string) []string {
	shared := string(t.direction) + "\x00" + kind + "\x00" + text
	if kind == "" || t.client == "" {
		return []string{shared}
	}
	return []string{string(t.direction) + t.client + shared[1:], shared}
}

// find returns what a text of that kind turns into. Until fetch it only notes the keys.
func (t *table) find(kind, text string) value { return t.findBy(t.keys(kind, text)) }

func (t *table) findBy(keys []string) (found value) {
	for i, key := range keys {
		v, noted := t.values[key]
		if !noted && t.memory != nil {
			if v = decode(t.memory.get(key)); v.class != absent {
				t.set(key, v)
			}
		}
		switch {
		case !t.fetched && !noted:
			t.set(key, value{})
			if i == len(keys)-1 && len(t.first) < maxClaimed {
				t.first = append(t.first, key)
			}
		case !t.fetched || v.class == absent:
		case v.class == forgotten:
			found = v
		default:
			return v
		}
	}
	return found
}

func (t *table) set(key string, v value) {
	if t.values == nil {
		t.values = map[string]value{}
	}
	if v.class == absent && len(t.values) >= maxKeys {
		t.full = true
		return
	}
	t.values[key] = v
}

// fill readies t for the reading that replaces values. note is the reading before that, which memory does not need.
func (t *table) fill(ctx context.Context, from *Translator, note func()) capture.Failure {
	if from.memory != nil {
		t.values, t.memory, t.fetched, t.full = nil, from.memory, true, false
		return ""
	}
	if note(); t.full {
		return capture.Shed
	}
	if t.fetch(ctx, from.store) != nil {
		return storeFailure(ctx)
	}
	return ""
}

// isEmpty reports whether no key has a value.
func (t *table) isEmpty() bool { return t.memory == nil && len(t.values) == 0 }

// fetch looks up the keys that were noted, and keeps those that have a value.
func (t *table) fetch(ctx context.Context, store Store) error {
	t.fetched = true
	if len(t.values) == 0 {
		return nil
	}
	keys := slices.AppendSeq(make([]string, 0, len(t.values)), maps.Keys(t.values))
	values, err := store.Get(ctx, keys)
	t.values = nil
	for i, encoded := range values {
		if encoded != "" {
			t.set(keys[i], decode(encoded))
		}
	}
	return err
}
