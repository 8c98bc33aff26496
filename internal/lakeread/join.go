package lakeread

import (
	"container/list"
	"fmt"
	"strings"

	"github.com/darkfork/darkfork/internal/part"
)

// maxPendingBytes limits the bytes of parts whose record is incomplete. Past it, the oldest
// incomplete record is evicted.
const maxPendingBytes = 2 * maxLine

// A locatedPart is a part, with the file and line where it was found.
type locatedPart struct {
	part.Part
	file string
	line int
}

// A joiner reassembles records from parts, which may come in any order. It expects each part
// once.
type joiner struct {
	byKey        map[recordKey]*list.Element
	order        list.List // of *partialRecord, oldest first
	pendingBytes int
	limit        int
}

type recordKey struct {
	of, sum string
	count   int
}

// A partialRecord collects the parts of one record.
type partialRecord struct {
	key      recordKey
	location Damage // where the first part was found
	parts    map[int]string
	size     int
	evicted  bool // its parts were discarded, and later ones are ignored
}

func newJoiner(limit int) *joiner { return &joiner{byKey: map[recordKey]*list.Element{}, limit: limit} }

// add returns the text of a record once p completes it.
func (j *joiner) add(p locatedPart) (text string, complete bool) {
	key := recordKey{p.Of, p.Sum, p.Count}
	elem := j.byKey[key]
	if elem == nil {
		key.of, key.sum = strings.Clone(key.of), strings.Clone(key.sum)
		elem = j.order.PushBack(&partialRecord{key: key, location: Damage{File: p.file, Line: p.line}, parts: map[int]string{}})
		j.byKey[key] = elem
	}
	rec := elem.Value.(*partialRecord)
	if _, repeated := rec.parts[p.Index]; repeated || rec.evicted {
		return "", false
	}
	rec.parts[p.Index] = strings.Clone(p.Data) // a substring would keep the whole chunk in memory
	rec.size += len(p.Data)
	j.pendingBytes += len(p.Data)
	if len(rec.parts) < p.Count {
		j.evict()
		return "", false
	}
	var joined strings.Builder
	joined.Grow(rec.size)
	for i := range p.Count {
		joined.WriteString(rec.parts[i])
	}
	j.pendingBytes -= rec.size
	j.order.Remove(elem)
	delete(j.byKey, key)
	return joined.String(), true
}

func (j *joiner) evict() {
	for elem := j.order.Front(); j.pendingBytes > j.limit; elem = elem.Next() {
		rec := elem.Value.(*partialRecord)
		j.pendingBytes -= rec.size
		rec.parts, rec.size = nil, 0
		rec.evicted = true
	}
}

// join adds to b the records that its parts complete.
func (j *joiner) join(b *Batch, parts map[string]locatedPart) error {
	if parts == nil {
		return nil
	}
	for _, r := range b.Records {
		p, isPart := parts[r.ID]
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

// reportIncomplete reports each record that has a part missing, unless a complete copy was
// read.
func (j *joiner) reportIncomplete(arrived func(id string) bool, visit func(Batch)) {
	for elem := j.order.Front(); elem != nil; elem = elem.Next() {
		rec := elem.Value.(*partialRecord)
		if arrived(rec.key.of) {
			continue
		}
		d := rec.location
		d.Problem = fmt.Sprintf("a record with %d of its %d parts missing", rec.key.count-len(rec.parts), rec.key.count)
		if rec.evicted {
			d.Problem = fmt.Sprintf("a record with a part missing, or over %d MiB of other parts away", j.limit>>20)
		}
		visit(Batch{File: d.File, Damage: []Damage{d}})
	}
}
