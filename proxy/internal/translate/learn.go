package translate

import (
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/body/edit"
)

// maxListed bounds a pair's Minted.
const maxListed = 64

// A match is one minted value, as each path made it.
type match struct{ prod, test mint }

// matchMints pairs the values of two answers. A value with no partner is left, and so is a difference.
func (x *Translation) matchMints(prod, test []mint, request []byte) (matches []match) {
	bySlot, counts := map[string][]mint{}, map[string]int{}
	for _, m := range test {
		bySlot[m.slot] = append(bySlot[m.slot], m)
	}
	for _, m := range prod {
		counts[m.slot]++
	}
	for slot, others := range bySlot {
		if len(others) != counts[slot] && others[0].class == mintedID { // in lists of two lengths, nobody knows which is which
			delete(bySlot, slot)
		}
	}
	// One id of a path is one of the other's: a body's id must agree with its Location.
	asTest, asProd := map[string]string{}, map[string]string{}
	for _, p := range prod {
		others := bySlot[p.slot]
		if len(others) == 0 {
			continue
		}
		t := others[0]
		bySlot[p.slot] = others[1:]
		if p.class == token && p.Text != t.Text && strings.ContainsAny(t.Text, space+"{}[]<>") { // [object Promise], {{csrf_token}}
			continue
		}
		if p.class == mintedID {
			kind := strings.Join(p.kinds.first(), "") + "\x00"
			was, seen := asTest[kind+p.Text]
			isUnset := strings.Trim(t.Text, "0-") == "" && (p.slot == idSlot || p.slot == locationSlot) // 0, or the nil UUID
			if isUnset && t.Text != p.Text || seen && was != t.Text || !seen && asProd[kind+t.Text] != "" || p.slot == idSlot && x.choseID(p.Text, request) {
				continue
			}
			asTest[kind+p.Text], asProd[kind+t.Text] = t.Text, p.Text
		}
		matches = append(matches, match{p, t})
	}
	return matches
}

// choseID reports whether the client gave the id of what it made, which is then not the path's to choose.
func (x *Translation) choseID(id string, request []byte) bool {
	if x.Head.Method == http.MethodPut && strings.HasSuffix(strings.TrimSuffix(pathOf(x.Head.URL), "/"), "/"+id) {
		return true
	}
	return slices.ContainsFunc(gjson.GetManyBytes(request, "id", "_id", "data.id"), func(given gjson.Result) bool { return given.String() == id })
}

// A lesson is what one pair adds to the store.
type lesson struct {
	toTest, toProd table // only for their keys
	entries        []Entry
	values         int
	hasShort       bool
}

func (x *Translation) newLesson() *lesson {
	return &lesson{toTest: table{direction: toTest, client: x.client}, toProd: table{direction: toProd, client: x.client}}
}

func (l *lesson) put(keys []string, v value) {
	encoded := v.encode()
	for _, key := range keys {
		l.entries = append(l.entries, Entry{key, encoded})
	}
}

// add learns a value in both directions.
func (l *lesson) add(m match) {
	class := m.prod.class
	if class == mintedID && m.prod.Text == m.test.Text {
		class = sharedID // kept all the same, since it replaces what an earlier id of that spelling meant
	}
	k := m.prod.kinds.or(m.test.kinds)
	l.addOneWay(&l.toTest, k, m.prod.Value, m.test.Value, class)
	l.addOneWay(&l.toProd, k, m.test.Value, m.prod.Value, class)
}

func (l *lesson) addOneWay(t *table, k kinds, from, to edit.Value, c class) {
	for _, kind := range kindsToStore(from.Text, k) {
		l.hasShort = l.hasShort || kind != ""
		l.put(t.keys(kind, from.Text), value{class: c, text: to.Text, from: from.Type, to: to.Type})
	}
}

// kindsToStore returns the kinds under which scanner.whole looks for a text.
func kindsToStore(text string, k kinds) kinds {
	if isUnique(text) {
		return kinds{""}
	}
	return k
}

// addRandom learns a cookie's value or an ETag for the other places where it may stand, such as a page.
func (l *lesson) addRandom(prod, test string) {
	if isRandom(prod) && isRandom(test) {
		l.add(match{mint{Value: edit.Value{Text: prod}, class: token}, mint{Value: edit.Value{Text: test}}})
	}
}

// list adds an id to the pair's Minted.
func (x *Translation) list(prod, test string) {
	if m := (capture.Minted{Prod: prod, Test: test}); prod != test && len(x.minted) < maxListed && !slices.Contains(x.minted, m) {
		x.minted = append(x.minted, capture.Minted{Prod: strings.Clone(prod), Test: strings.Clone(test)})
	}
}
