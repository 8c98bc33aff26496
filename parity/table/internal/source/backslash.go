package source

import "golang.org/x/text/transform"

// A backslashUnescaper converts the \" and \\ that Spark and MySQL write in a quoted cell to standard CSV.
type backslashUnescaper struct{ quoted bool }

func (u *backslashUnescaper) Reset() { u.quoted = false }

func (u *backslashUnescaper) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for ; read < len(src); read++ {
		c, last := src[read], read == len(src)-1
		switch escape := u.quoted && c == '\\'; {
		case len(dst)-written < 2:
			return written, read, transform.ErrShortDst
		case escape && last && !atEOF:
			return written, read, transform.ErrShortSrc
		case escape && !last && src[read+1] == '"':
			dst[written], c = '"', '"'
			written++
			read++
		case escape && !last && src[read+1] == '\\':
			read++
		case c == '"':
			u.quoted = !u.quoted
		}
		dst[written] = c
		written++
	}
	return written, read, nil
}
