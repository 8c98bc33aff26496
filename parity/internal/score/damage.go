package score

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/internal/lakeread"
)

// maxFileDamage limits the unreadable lines that are listed for one file.
const maxFileDamage = 20

// A File counts the records and unreadable lines in one file of the lake. An unreadable line
// does not say which run it belongs to, so that is inferred from the file's records.
type File struct {
	Runs       map[string]int // records by the name of their run, "" if they are not being scored
	Unreadable int
	Damage     []lake.Damage // the first maxFileDamage
	Empty      bool          // a sidecar made it, and could store nothing
}

// AddFile counts one batch of a file's lines.
func (s *Score) AddFile(name string, runs map[string]int, damage []lake.Damage) {
	f := getOrCreate(&s.Files, name, strings.Clone)
	for run, n := range runs {
		addCount(&f.Runs, strings.Clone(run), n)
	}
	if len(damage) == 1 && damage[0].Problem == lakeread.EmptyFile {
		f.Empty = true
		return
	}
	f.merge(&File{Unreadable: len(damage), Damage: damage})
}

func (f *File) merge(other *File) {
	addCounts(&f.Runs, other.Runs)
	f.Empty = f.Empty || other.Empty
	f.Unreadable += other.Unreadable
	if len(other.Damage) > 0 {
		all := slices.Concat(f.Damage, other.Damage)
		slices.SortFunc(all, func(a, b lake.Damage) int { return cmp.Or(a.Line-b.Line, strings.Compare(a.Problem, b.Problem)) })
		f.Damage = slices.Clone(all[:min(len(all), maxFileDamage)])
	}
}

// EmptyFiles returns the sorted names of the files to which a sidecar could write nothing.
func (s *Score) EmptyFiles() (names []string) {
	for name, f := range s.Files {
		if f.Empty {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Damage counts the unreadable lines that may belong to the named run, and those that
// cannot. It also lists up to limit of the former. A line may belong to any run that its
// file has records of, or to any run at all if the file has no records.
func (s *Score) Damage(run string, limit int) (own, others int, listed []lake.Damage) {
	listed = []lake.Damage{}
	for _, name := range slices.Sorted(maps.Keys(s.Files)) {
		f := s.Files[name]
		if len(f.Runs) > 0 && run != "" && f.Runs[run] == 0 {
			others += f.Unreadable
			continue
		}
		own += f.Unreadable
		listed = append(listed, f.Damage[:min(len(f.Damage), limit-len(listed))]...)
	}
	return own, others, listed
}
