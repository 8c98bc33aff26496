// Package alloc grows slices, and tells a Meter before it allocates.
package alloc

import "unsafe"

// A Meter counts the memory of one piece of work.
type Meter interface {
	// Add is told of bytes that are about to be allocated or, if negative, that are no longer
	// used. It may panic to stop the work.
	Add(bytes int)
}

// Unmetered is a Meter that counts nothing.
var Unmetered Meter = unmetered{}

type unmetered struct{}

func (unmetered) Add(int) {}

// Grow returns s with room for n more elements. All of s's capacity must have been counted by m.
func Grow[T any](m Meter, s []T, n int) []T {
	if n <= cap(s)-len(s) {
		return s
	}
	return Resize(m, s, max(len(s)+n, cap(s)+cap(s)/2, 16))
}

// Resize returns a copy of s that has the given capacity, and counts s as no longer used.
func Resize[T any](m Meter, s []T, capacity int) []T {
	m.Add(capacity * sizeOf[T]())
	resized := Append(make([]T, 0, capacity), s)
	Free(m, s)
	return resized
}

// Append is append(dst, src...), for a dst that has room and a src that may be megabytes. Go cannot
// interrupt one copy, so a collection that began meanwhile would stop every request until it ended.
func Append[T any](dst, src []T) []T {
	piece := (128 << 10) / sizeOf[T]()
	for len(src) > piece {
		dst, src = append(dst, src[:piece]...), src[piece:]
	}
	return append(dst, src...)
}

// Free counts s as no longer used.
func Free[T any](m Meter, s []T) { m.Add(-cap(s) * sizeOf[T]()) }

func sizeOf[T any]() int {
	var element T
	return int(unsafe.Sizeof(element))
}
