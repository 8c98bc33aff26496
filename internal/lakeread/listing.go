package lakeread

import (
	"context"
	"iter"
	"strings"

	"github.com/darkfork/darkfork/internal/files/bucket"
)

// folderPrefetch is how many folders of one parent are listed concurrently.
const folderPrefetch = 16

// A lister finds the objects of a lake in S3.
type lister struct {
	bucket *bucket.Bucket
	root   string // as the user wrote it
	cutoff cutoff
}

// objects yields the lake's objects in key order. Without a cutoff it uses a flat listing.
// With one, it descends folder by folder until it reaches those that are wanted entirely, so
// that an old day costs one call however much it holds.
func (l lister) objects(ctx context.Context) iter.Seq2[bucket.Entry, error] {
	return func(yield func(bucket.Entry, error) bool) {
		first, err := l.firstPage(ctx, l.root)
		if err != nil {
			yield(bucket.Entry{}, err)
			return
		}
		l.walk(ctx, first, yield)
	}
}

func (l lister) firstPage(ctx context.Context, prefix string) (bucket.Page, error) {
	// A prefix with no trailing slash also matches its siblings, which may be huge, so list it
	// by folder.
	return l.bucket.List(ctx, bucket.Query{Prefix: prefix, Folders: !isFolder(prefix) || !l.cutoff.covers(l.path(prefix))})
}

// walk yields the objects of page and of the following pages, and reports whether to continue.
func (l lister) walk(ctx context.Context, page bucket.Page, yield func(bucket.Entry, error) bool) bool {
	type step struct {
		entry  bucket.Entry
		inside bucket.Page
	}
	enter := func(ctx context.Context, e bucket.Entry) (s step, err error) {
		s.entry = e
		if e.Folder {
			s.inside, err = l.firstPage(ctx, e.Key)
		}
		return s, err
	}
	entries := func(ctx context.Context) iter.Seq2[bucket.Entry, error] { return l.entries(ctx, page) }
	for s, err := range prefetch(ctx, folderPrefetch, entries, enter) {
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

// entries yields the wanted entries of page and of the following pages.
func (l lister) entries(ctx context.Context, page bucket.Page) iter.Seq2[bucket.Entry, error] {
	return func(yield func(bucket.Entry, error) bool) {
		var last bucket.Entry // some stores repeat a folder at the top of the next page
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

// path returns key with a slash after the root. Firehose puts none between its prefix and the
// year, so the lake "pairs" may have keys like pairs2026/12/25/10/a.
func (l lister) path(key string) string {
	if rest := strings.TrimPrefix(key, l.root); !isFolder(l.root) && !strings.HasPrefix(rest, "/") {
		return l.root + "/" + rest
	}
	return key
}

func (l lister) wants(e bucket.Entry) bool {
	if !e.Folder && e.Size == 0 && !isSidecarFile(e.Key) { // such as folder markers
		return false
	}
	path, below := l.path(e.Key), len(l.root)
	if !isFolder(l.root) {
		below++
		if path != e.Key && e.Key != l.root && !leadsToHour(path[below:], e.Folder) {
			return false // a sibling, such as pairs-old/
		}
	}
	for end := below + 1; end <= len(path); end++ {
		if (end == len(path) || path[end-1] == '/') && l.cutoff.skips(path[:end]) {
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
