package score

import (
	"maps"
	"slices"
)

// MaxRows limits the rows of a Table.
const MaxRows = 4096

// A Table is a map that keeps only its MaxRows smallest keys. Such a key is never evicted,
// so its row is complete whatever the order of insertion.
type Table[K interface {
	comparable
	Compare(K) int
}, V any] struct {
	Rows    map[K]*V
	Ceiling *K // the smallest key that was evicted
}

// row returns the row for key, and creates it if needed. It returns nil if the key is too
// large to keep.
func (t *Table[K, V]) row(key K) *V {
	if v := t.Rows[key]; v != nil {
		return v
	}
	if len(t.Rows) >= 2*MaxRows {
		t.trim()
	}
	if t.Ceiling != nil && key.Compare(*t.Ceiling) >= 0 {
		return nil
	}
	return getOrCreate(&t.Rows, key, identity)
}

func (t *Table[K, V]) trim() {
	if len(t.Rows) <= MaxRows {
		return
	}
	t.lowerCeiling(&slices.SortedFunc(maps.Keys(t.Rows), K.Compare)[MaxRows])
}

// lowerCeiling lowers the ceiling to the given key, unless that is nil or larger, and evicts
// the keys at or above the ceiling.
func (t *Table[K, V]) lowerCeiling(ceiling *K) {
	if ceiling != nil && (t.Ceiling == nil || (*ceiling).Compare(*t.Ceiling) < 0) {
		t.Ceiling = new(*ceiling)
	}
	if t.Ceiling != nil {
		maps.DeleteFunc(t.Rows, func(key K, _ *V) bool { return key.Compare(*t.Ceiling) >= 0 })
	}
}

func (t *Table[K, V]) merge(other *Table[K, V], merge func(into, from *V)) {
	mergeMaps(&t.Rows, other.Rows, merge)
	t.lowerCeiling(other.Ceiling)
	t.trim()
}

// insertBounded inserts v into a sorted list that keeps only its size smallest items. It
// returns the index of v, or -1 if v is too large to keep.
func insertBounded[T any](list *[]T, size int, v T, compare func(a, b T) int) int {
	i, _ := slices.BinarySearchFunc(*list, v, compare)
	if i >= size {
		return -1
	}
	*list = slices.Insert((*list)[:min(len(*list), size-1)], i, v)
	return i
}
