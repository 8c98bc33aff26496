package lakeread

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/darkfork/darkfork/internal/files"
	"github.com/darkfork/darkfork/internal/files/bucket"
)

const (
	// A lake of over manyFiles files is listed whole for at most one part in listingShare of the time.
	// In between, only this hour's folders and the last one's are, where sidecars and Firehose write.
	manyFiles    = 1000
	listingShare = 10

	maxHourParents = 8
)

// list returns the files that may have changed, in the order in which a lake is read.
func (f *Follower) list(ctx context.Context) (listed []entry, err error) {
	if f.bucket == nil && files.InS3(f.lake.location) {
		if f.bucket, f.root, err = bucket.Open(ctx, f.lake.location); err != nil {
			return nil, err
		}
	}
	start := time.Now()
	if start.Before(f.nextFullListing) {
		return f.listRecent(ctx, start)
	}
	if listed, err = f.listBelow(ctx, f.root); err != nil {
		return nil, err
	}
	for _, e := range listed {
		f.addHourParent(e)
	}
	f.dropUnlisted(listed)
	if len(listed) > manyFiles {
		f.nextFullListing = start.Add(listingShare * time.Since(start))
	}
	return listed, nil
}

// dropUnlisted forgets the files that a full listing lacks. One that was renamed is read on under its new name.
func (f *Follower) dropUnlisted(listed []entry) {
	names := make(map[string]bool, len(listed))
	var added []entry
	for _, e := range listed {
		names[e.name] = true
		if e.info != nil && f.files[e.name] == nil {
			added = append(added, e)
		}
	}
	for name, file := range f.files {
		if names[name] {
			continue
		}
		delete(f.files, name)
		if file.offset == 0 && !file.sealed {
			continue
		}
		i := slices.IndexFunc(added, func(e entry) bool { return os.SameFile(e.info, file.info) && f.files[e.name] == nil })
		if i < 0 {
			f.deleted = true
			continue
		}
		file.name = added[i].name
		f.files[file.name], f.renamed[name], f.renamed[file.name] = file, true, true
		if file.open != nil {
			file.open.File = file.name
		}
	}
}

func (f *Follower) addHourParent(e entry) {
	path := filepath.ToSlash(e.name)
	if f.bucket != nil {
		path = e.object.Key
	}
	folder := path[:strings.LastIndexByte(path, '/')+1]
	parent := folder[:max(len(folder)-len(hourLayout), 0)]
	inLake := len(parent) >= len(f.root) || f.root == "." // the root may be a year, a month or a day
	if inLake && len(f.hourParents) < maxHourParents && !f.hourParents[parent] && isHour(folder[len(parent):]) {
		f.hourParents[parent] = true
	}
}

func (f *Follower) listRecent(ctx context.Context, now time.Time) (listed []entry, err error) {
	for _, parent := range slices.Sorted(maps.Keys(f.hourParents)) {
		for _, hour := range []time.Time{now.Add(-time.Hour), now} {
			name := hour.UTC().Format(hourLayout)
			if !cutoffFor(f.lake.since).covers(name) {
				continue
			}
			more, err := f.listBelow(ctx, parent+name)
			if err != nil {
				return nil, err
			}
			listed = append(listed, more...)
		}
	}
	return listed, nil
}

// listBelow takes a folder that does not exist for an empty one, since a lake may be deleted and begun again.
func (f *Follower) listBelow(ctx context.Context, root string) (listed entries, err error) {
	oldest := cutoffFor(f.lake.since)
	if f.bucket == nil {
		if _, err := os.Lstat(root); errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		err = walkTree(&listed, root, oldest)
		return listed, err
	}
	for object, err := range (lister{f.bucket, root, oldest}).objects(ctx) {
		if err != nil {
			return nil, err
		}
		listed = append(listed, entry{name: f.bucket.Location(object.Key), object: object})
	}
	return listed, nil
}

// entries is a visitor that lists.
type entries []entry

func (l *entries) file(name string) error {
	info, err := os.Stat(name)
	if err != nil {
		return handleOpenError(l, name, err)
	}
	if !info.Mode().IsRegular() {
		return l.unreadable(name, irregularFile)
	}
	*l = append(*l, entry{name: name, info: info})
	return nil
}

func (l *entries) unreadable(name, problem string) error {
	if problem != deletedFile {
		*l = append(*l, entry{name: name, problem: problem})
	}
	return nil
}
