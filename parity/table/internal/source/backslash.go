package source

import "golang.org/x/text/transform"

// unbackslash respells a quoted cell as CSV has it, where Spark and MySQL write \" and \\.
type unbackslash struct{ quoted bool }

func (u *unbackslash) Reset() { u.quoted = false }

func (u *unbackslash) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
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
