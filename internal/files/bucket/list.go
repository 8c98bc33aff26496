package bucket

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// An Entry is one version of an object, or a folder, whose Key ends with /.
type Entry struct {
	Key    string
	Folder bool
	Size   int64
	ETag   string
}

// A Query asks for one page of the keys that start with Prefix.
type Query struct {
	Prefix  string
	Folders bool // list the folders directly below Prefix instead of their contents
	token   *string
}

// A Page is up to 1,000 entries in the order of their keys.
type Page struct {
	Entries []Entry
	Next    *Query // nil on the last page
}

// List returns the page that q asks for.
func (b *Bucket) List(ctx context.Context, q Query) (Page, error) {
	// XML cannot represent every key, so ask for URL-encoded keys.
	in := &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: &q.Prefix, ContinuationToken: q.token, EncodingType: types.EncodingTypeUrl}
	if q.Folders {
		in.Delimiter = new("/")
	}
	var page Page
	err := b.call(ctx, b.timeout, func(ctx context.Context, region func(*s3.Options)) error {
		out, err := b.client.ListObjectsV2(ctx, in, region)
		if err == nil {
			page, err = pageOf(q, out)
		}
		return err
	})
	return page, b.pathError(actionList, q.Prefix, err)
}

func pageOf(q Query, out *s3.ListObjectsV2Output) (page Page, err error) {
	switch next := aws.ToString(out.NextContinuationToken); {
	case out.IsTruncated == nil: // the SDK parses any web page as an empty listing
		return page, errors.New("the answer is not a listing from S3: check AWS_ENDPOINT_URL")
	case !*out.IsTruncated:
	case next == "" || next == aws.ToString(q.token):
		return page, errors.New("the listing has more pages, but no way to the next")
	default:
		page.Next = &Query{q.Prefix, q.Folders, &next}
	}
	for _, o := range out.Contents {
		page.Entries = append(page.Entries, Entry{Key: aws.ToString(o.Key), Size: aws.ToInt64(o.Size), ETag: aws.ToString(o.ETag)})
	}
	for _, p := range out.CommonPrefixes {
		page.Entries = append(page.Entries, Entry{Key: aws.ToString(p.Prefix), Folder: true})
	}
	if out.EncodingType == types.EncodingTypeUrl {
		for i, e := range page.Entries {
			page.Entries[i].Key, err = url.QueryUnescape(e.Key)
			if err != nil {
				return Page{}, err
			}
		}
	}
	// If a store listed a folder inside itself, a walk would never end.
	page.Entries = slices.DeleteFunc(page.Entries, func(e Entry) bool { return e.Folder && e.Key == q.Prefix })
	slices.SortStableFunc(page.Entries, func(a, b Entry) int { return strings.Compare(a.Key, b.Key) })
	return page, nil
}
