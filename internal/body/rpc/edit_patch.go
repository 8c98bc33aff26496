package rpc

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/darkfork/darkfork/internal/alloc"
)

// A patch puts raw in the place of data[start:end] in a message. One with no raw yet is for the
// length of the value at data[end:valueEnd], which other patches may change.
type patch struct {
	start, end, valueEnd int32
	raw                  []byte
}

// lengthStart returns where the length before f's value starts. Of that and of the tag before it,
// only the last byte is below 0x80.
func lengthStart(data []byte, f wireField) int32 {
	start := f.start - 1
	for data[start-1] >= 0x80 {
		start--
	}
	return start
}

// applyPatches returns the patched message, or nil if there are no patches. It copies each byte
// once, however deep it lies.
func applyPatches(data []byte, patches []patch) []byte {
	if len(patches) == 0 {
		return nil
	}
	slices.SortFunc(patches, func(a, b patch) int { return cmp.Compare(a.start, b.start) })
	growth := make([]int, len(patches)+1) // by the patches from each index on
	for i := len(patches) - 1; i >= 0; i-- {
		p := &patches[i]
		if p.raw == nil {
			after, _ := slices.BinarySearchFunc(patches, p.valueEnd, func(p patch, end int32) int { return cmp.Compare(p.start, end) })
			p.raw = protowire.AppendVarint(nil, uint64(int(p.valueEnd-p.end)+growth[i+1]-growth[after]))
		}
		growth[i] = growth[i+1] + len(p.raw) - int(p.end-p.start)
	}
	out, done := make([]byte, 0, len(data)+growth[0]), int32(0)
	for _, p := range patches {
		out, done = append(alloc.Append(out, data[done:p.start]), p.raw...), p.end
	}
	return alloc.Append(out, data[done:])
}
