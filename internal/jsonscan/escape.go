package jsonscan

import "fmt"

// escapes holds only the escapes that JSON requires. JSON libraries add more, which make a page
// of HTML nearly three times as long.
var escapes = func() (table [256]string) {
	for c := range ' ' {
		table[c] = fmt.Sprintf(`\u%04x`, c)
	}
	table['"'], table['\\'], table['\n'], table['\r'], table['\t'] = `\"`, `\\`, `\n`, `\r`, `\t`
	return table
}()

// AppendEscaped appends text as the contents of a JSON string. Bytes that are not UTF-8 stay as
// they are, so the result is valid JSON only if text is valid UTF-8.
func AppendEscaped[T string | []byte](b []byte, text T) []byte {
	done := 0
	for i := range len(text) {
		if escape := escapes[text[i]]; escape != "" {
			b = append(append(b, text[done:i]...), escape...)
			done = i + 1
		}
	}
	return append(b, text[done:]...)
}

// EscapedLen returns how many bytes AppendEscaped appends for text.
func EscapedLen[T string | []byte](text T) int {
	n := 0
	for i := range len(text) {
		n += max(len(escapes[text[i]]), 1)
	}
	return n
}
