package lakeread

import (
	"container/list"
	"fmt"
	"strings"

	"github.com/darkfork/darkfork/internal/part"
)

// maxWaiting bounds the bytes of parts whose record is not yet whole. Past it,
// the record that has waited longest is given up.
const maxWaiting = 2 * maxLine

// A piece is a part, and where it was found.
type piece struct {
	part.Part
	file string
	line int
}

// A joiner puts records back together from parts that come in any order, once each.
type joiner struct {
	open    map[wholeKey]*list.Element
	order   list.List // of *whole, oldest first
	waiting int
	bound   int
}

type wholeKey struct {
	of, sum string
	count   int
}

type whole struct {
	key    wholeKey
	place  Damage // of the first part found
	pieces map[int]string
	size   int
	lost   bool // given up, so its later parts are passed over
}

func newJoiner(bound int) *joiner { return &joiner{open: map[wholeKey]*list.Element{}, bound: bound} }

// add returns the text of a record once p completes it.
func (j *joiner) add(p piece) (text string, complete bool) {
	key := wholeKey{p.Of, p.Sum, p.Count}
	at := j.open[key]
	if at == nil {
		key.of, key.sum = strings.Clone(key.of), strings.Clone(key.sum)
		at = j.order.PushBack(&whole{key: key, place: Damage{File: p.file, Line: p.line}, pieces: map[int]string{}})
		j.open[key] = at
	}
	w := at.Value.(*whole)
	if _, repeated := w.pieces[p.Index]; repeated || w.lost {
		return "", false
	}
	w.pieces[p.Index] = strings.Clone(p.Data) // or it could keep its whole chunk alive
	w.size, j.waiting = w.size+len(p.Data), j.waiting+len(p.Data)
	if len(w.pieces) < p.Count {
		j.shed()
		return "", false
	}
	var joined strings.Builder
	joined.Grow(w.size)
	for i := range p.Count {
		joined.WriteString(w.pieces[i])
	}
	j.waiting -= w.size
	j.order.Remove(at)
	delete(j.open, key)
	return joined.String(), true
}

func (j *joiner) shed() {
	for at := j.order.Front(); j.waiting > j.bound; at = at.Next() {
		w := at.Value.(*whole)
		j.waiting -= w.size
		w.pieces, w.size, w.lost = nil, 0, true
	}
}

// join adds to b the records that its parts complete.
func (j *joiner) join(b *Batch, pieces map[string]piece) error {
	if pieces == nil {
		return nil
	}
	for _, r := range b.Records {
		p, isPart := pieces[r.ID]
		if !isPart || r.Kind != "part" {
			continue
		}
		switch text, complete := j.add(p); {
		case !complete:
		case p.Sum != "" && p.Sum != part.Sum(text):
			b.Damage = append(b.Damage, Damage{p.file, p.line, "parts that do not add up to their record"})
		default:
			if _, err := b.add(text, p.line); err != nil {
				return err
			}
		}
	}
	return nil
}

// leftOver reports each record with a part missing, unless it arrived another way.
func (j *joiner) leftOver(arrived func(id string) bool, visit func(Batch)) {
	for at := j.order.Front(); at != nil; at = at.Next() {
		w := at.Value.(*whole)
		if arrived(w.key.of) {
			continue
		}
		d := w.place
		d.Problem = fmt.Sprintf("a record with %d of its %d parts missing", w.key.count-len(w.pieces), w.key.count)
		if w.lost {
			d.Problem = fmt.Sprintf("a record with a part missing, or over %d MiB of other parts away", j.bound>>20)
		}
		visit(Batch{File: d.File, Damage: []Damage{d}})
	}
}
