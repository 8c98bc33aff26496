package lakeread

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/darkfork/darkfork/internal/files"
	"github.com/darkfork/darkfork/internal/files/bucket"
	"github.com/darkfork/darkfork/internal/part"
)

// A Row is a file of a lake, or one line of a file, in a form that can be sent to another
// machine. Rows with the same Key must go to the same machine, and be sorted there by Order.
// Both are ASCII letters and digits. Only the same build of darkfork can read Data.
type Row struct {
	Key, Order string
	Data       []byte
}

// A listedFile is the Data of a Row that Files returns.
type listedFile struct {
	Root    string // the lake's location; like Path, it does not depend on the working folder
	Path    string
	Name    string // the file's name as Read reports it
	Problem string // set if the file cannot be read at all
	Object  bucket.Entry

	order string
}

type fileList []listedFile

func (l *fileList) file(name string) error { return l.unreadable(name, "") }

func (l *fileList) unreadable(name, problem string) error {
	path, err := filepath.Abs(name)
	*l = append(*l, listedFile{Path: path, Name: name, Problem: problem})
	return err
}

// Files returns a Row for each file that Read would open, to be divided among calls of
// [Scatter].
func (l *Lake) Files(ctx context.Context) ([]Row, error) {
	root, list, err := l.list(ctx)
	if err != nil {
		return nil, err
	}
	rows := make([]Row, len(list))
	for i, f := range list {
		var data bytes.Buffer
		f.Root = root
		if err := gob.NewEncoder(&data).Encode(f); err != nil {
			return nil, err
		}
		order := fmt.Sprintf("%08x", i)
		rows[i] = Row{order, order, data.Bytes()}
	}
	return rows, nil
}

func (l *Lake) list(ctx context.Context) (root string, list fileList, err error) {
	if l.location == "" {
		return "", nil, errors.New("a stream cannot be read from several machines: name a folder or s3://bucket/prefix")
	}
	if !files.InS3(l.location) {
		if root, err = filepath.Abs(l.location); err == nil {
			err = walkTree(&list, l.location, cutoffFor(l.since))
		}
		return root, list, err
	}
	b, prefix, err := bucket.Open(ctx, l.location)
	if err != nil {
		return "", nil, err
	}
	for object, err := range (lister{b, prefix, cutoffFor(l.since)}).objects(ctx) {
		if err != nil {
			return "", nil, err
		}
		list = append(list, listedFile{Path: b.Location(object.Key), Name: b.Location(object.Key), Object: object})
	}
	return l.location, list, nil
}

// Scatter reads some of the rows that [Lake.Files] returned, and emits a Row for each
// line of those files. A pair, its repeats, its parts and its calls share a Key.
func Scatter(ctx context.Context, rows []Row, emit func(Row) error) error {
	list, byPath := make(fileList, len(rows)), map[string]*listedFile{}
	for i, row := range rows {
		f := &list[i]
		if err := gob.NewDecoder(bytes.NewReader(row.Data)).Decode(f); err != nil {
			return fmt.Errorf("a row that names no file of a lake: %w", err)
		}
		f.order = row.Order
		byPath[f.Path] = f
	}
	return list.feed(ctx, newSplitter(func(c *chunk) error {
		return cmp.Or(ctx.Err(), byPath[c.file].scatter(c, emit))
	}))
}

func (l fileList) feed(ctx context.Context, s *splitter) error {
	if len(l) == 0 {
		return nil
	}
	if files.InS3(l[0].Root) {
		b, _, err := bucket.Open(ctx, l[0].Root)
		if err != nil {
			return err
		}
		objects := make([]bucket.Entry, len(l))
		for i, f := range l {
			objects[i] = f.Object
		}
		return feedObjects(ctx, s, b, allOf(objects))
	}
	// Without this check, every file would be reported as deleted during the read.
	if _, err := os.Stat(l[0].Root); err != nil {
		return fmt.Errorf("this machine cannot see the lake (%w): mount it on all of them, or use S3", err)
	}
	for _, f := range l {
		read := s.file
		if f.Problem != "" {
			read = func(name string) error { return s.unreadable(name, f.Problem) }
		}
		if err := read(f.Path); err != nil {
			return err
		}
	}
	return nil
}

// scatter emits a Row for each line of c and for each of its Damage entries. The Data is the
// file name, the line number, the problem and the line, separated by zero bytes.
func (f *listedFile) scatter(c *chunk, emit func(Row) error) error {
	send := func(key string, number int, problem, line string) error {
		order := fmt.Sprintf("%s%012x", f.order, number)
		data := fmt.Appendf(nil, "%s\x00%d\x00%s\x00%s", f.Name, number, problem, line)
		return emit(Row{strconv.FormatUint(xxhash.Sum64String(cmp.Or(key, order)), 16), order, data})
	}
	for number, line := range c.numberedLines {
		key, err := keyOfLine(f.Name, number, line)
		if err == nil {
			err = send(key, number, "", line)
		}
		if err != nil {
			return err
		}
	}
	for _, d := range c.damage {
		if err := send("", d.Line, d.Problem, ""); err != nil {
			return err
		}
	}
	return nil
}

// keyOfLine returns the id of the pair that a line belongs to, or else the line's own id, if
// any.
func keyOfLine(file string, number int, line string) (string, error) {
	switch record, err := (&Batch{File: file}).add(line, number); {
	case record == nil:
		return "", err
	case record.Call != nil:
		return record.Call.Pair, nil
	case record.Kind == "part":
		p, _ := part.Parse(line) // an unreadable part is reported by the machine that receives it
		return cmp.Or(p.Pair, p.Of, record.ID), nil
	default:
		return record.ID, nil
	}
}

// Gather returns the lake of one machine's share of the rows that [Scatter] emitted.
// It can be read as often as rows can.
func Gather(rows iter.Seq2[Row, error]) *Lake {
	return &Lake{feed: func(_ context.Context, s *splitter, _ time.Time) error {
		last := ""
		for row, err := range rows {
			if err != nil {
				return err
			}
			if row.Order < last {
				return errors.New("the rows are not sorted by their order, so it is unclear which of two repeats counts")
			}
			last = row.Order
			c, err := chunkOf(row)
			if err == nil {
				err = s.emit(c)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}}
}

func chunkOf(row Row) (*chunk, error) {
	file, rest, _ := strings.Cut(string(row.Data), "\x00")
	digits, rest, _ := strings.Cut(rest, "\x00")
	problem, line, ok := strings.Cut(rest, "\x00")
	number, err := strconv.Atoi(digits)
	if err != nil || !ok {
		return nil, errors.New("a row that holds no line of a lake")
	}
	// Clone the name: a score keeps each Damage, and a substring would keep the whole line in
	// memory.
	c := &chunk{file: strings.Clone(file), first: number, lines: 1, text: line}
	if problem != "" {
		c.damage = []Damage{{c.file, number, problem}}
	}
	return c, nil
}
