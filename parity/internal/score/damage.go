package score

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/capture/lake"
)

// maxFileDamage bounds the damage that is named of one file.
const maxFileDamage = 20

// A File is what one file of the lake held. A line that cannot be read does not
// say what run it was of, so the lines around it must.
type File struct {
	Runs       map[string]int // records by the name of their run, "" if they are not being scored
	Unreadable int
	Damage     []lake.Damage // the first maxFileDamage
}

// AddFile counts a stretch of a file.
func (s *Score) AddFile(name string, runs map[string]int, damage []lake.Damage) {
	f := entry(&s.Files, name, strings.Clone)
	for run, n := range runs {
		increase(&f.Runs, strings.Clone(run), n)
	}
	f.merge(&File{Unreadable: len(damage), Damage: damage})
}

func (f *File) merge(other *File) {
	increaseAll(&f.Runs, other.Runs)
	f.Unreadable += other.Unreadable
	if len(other.Damage) > 0 {
		all := slices.Concat(f.Damage, other.Damage)
		slices.SortFunc(all, func(a, b lake.Damage) int { return cmp.Or(a.Line-b.Line, strings.Compare(a.Problem, b.Problem)) })
		f.Damage = slices.Clone(all[:min(len(all), maxFileDamage)])
	}
}

// Damage returns the count of unreadable lines that may have been of the named
// run, the count of the others, and the first of the former, up to most. A line
// may be of any run that its file holds, or of any at all if it holds none.
func (s *Score) Damage(run string, most int) (its, others int, named []lake.Damage) {
	named = []lake.Damage{}
	for _, name := range slices.Sorted(maps.Keys(s.Files)) {
		f := s.Files[name]
		if len(f.Runs) > 0 && run != "" && f.Runs[run] == 0 {
			others += f.Unreadable
			continue
		}
		its += f.Unreadable
		named = append(named, f.Damage[:min(len(f.Damage), most-len(named))]...)
	}
	return its, others, named
}
