package lakeread

import (
	"context"
	"iter"
	"strings"

	"github.com/darkfork/darkfork/internal/files/bucket"
)

// foldersAhead is how many folders of one parent are listed at once.
const foldersAhead = 16

// A listing finds the objects of a lake in S3.
type listing struct {
	bucket *bucket.Bucket
	root   string // as the user wrote it
	from   horizon
}

// objects yields the lake's objects in the order of their keys. Without a horizon
// it lists them flat. With one, it goes folder by folder down to those that are
// wanted whole, so that an old day costs one call however much it holds.
func (l listing) objects(ctx context.Context) iter.Seq2[bucket.Entry, error] {
	return func(yield func(bucket.Entry, error) bool) {
		first, err := l.firstPage(ctx, l.root)
		if err != nil {
			yield(bucket.Entry{}, err)
			return
		}
		l.walk(ctx, first, yield)
	}
}

func (l listing) firstPage(ctx context.Context, prefix string) (bucket.Page, error) {
	// A prefix that is no folder also matches its neighbours, which may be huge.
	return l.bucket.List(ctx, bucket.Query{Prefix: prefix, Folders: !isFolder(prefix) || !l.from.covers(l.path(prefix))})
}

// walk yields the objects of page and of those after it, and reports whether to go on.
func (l listing) walk(ctx context.Context, page bucket.Page, yield func(bucket.Entry, error) bool) bool {
	type step struct {
		entry  bucket.Entry
		inside bucket.Page
	}
	enter := func(ctx context.Context, e bucket.Entry) (s step, err error) {
		if s.entry = e; e.Folder {
			s.inside, err = l.firstPage(ctx, e.Key)
		}
		return s, err
	}
	entries := func(ctx context.Context) iter.Seq2[bucket.Entry, error] { return l.entries(ctx, page) }
	for s, err := range ahead(ctx, foldersAhead, entries, enter) {
		if err == nil && s.entry.Folder {
			if !l.walk(ctx, s.inside, yield) {
				return false
			}
		} else if !yield(s.entry, err) || err != nil {
			return false
		}
	}
	return true
}

// entries yields what is wanted of page and of those after it.
func (l listing) entries(ctx context.Context, page bucket.Page) iter.Seq2[bucket.Entry, error] {
	return func(yield func(bucket.Entry, error) bool) {
		var last bucket.Entry // some stores name a folder again at the top of the next page
		for {
			for _, e := range page.Entries {
				if e != last && l.wants(e) && !yield(e, nil) {
					return
				}
				last = e
			}
			if page.Next == nil {
				return
			}
			var err error
			if page, err = l.bucket.List(ctx, *page.Next); err != nil {
				yield(bucket.Entry{}, err)
				return
			}
		}
	}
}

func isFolder(prefix string) bool { return prefix == "" || strings.HasSuffix(prefix, "/") }

// path is key with a slash after the root. Firehose puts none between its prefix
// and the year, so that the lake "pairs" may have keys like pairs2026/12/25/10/a.
func (l listing) path(key string) string {
	if rest := strings.TrimPrefix(key, l.root); !isFolder(l.root) && !strings.HasPrefix(rest, "/") {
		return l.root + "/" + rest
	}
	return key
}

func (l listing) wants(e bucket.Entry) bool {
	if !e.Folder && e.Size == 0 { // such as the markers that stand for folders
		return false
	}
	path, below := l.path(e.Key), len(l.root)
	if !isFolder(l.root) {
		below++
		if path != e.Key && e.Key != l.root && !leadsToHour(path[below:], e.Folder) {
			return false // a neighbour, as pairs-old/ is
		}
	}
	for end := below + 1; end <= len(path); end++ {
		if (end == len(path) || path[end-1] == '/') && l.from.skips(path[:end]) {
			return false
		}
	}
	return true
}

// leadsToHour reports whether path starts with an hour folder, or is a folder
// that may hold one.
func leadsToHour(path string, folder bool) bool {
	start := path[:min(len(path), len(hourLayout))]
	return dateOf(start) == start && (isHour(start) || folder && len(path) < len(hourLayout))
}
