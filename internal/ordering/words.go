package ordering

import (
	"bytes"

	"github.com/darkfork/darkfork/internal/ascii"
)

// hasOrder reports whether text has a name such as sortBy, or a value such as DESC. In a path,
// every word counts as a name.
func hasOrder(text []byte, isPath bool) bool {
	for i, b := range text {
		switch b | ' ' {
		case 's', 'o', 'a', 'd':
		default:
			continue
		}
		if i > 0 && ascii.IsLetter(text[i-1]) && (b >= 'a' || text[i-1] < 'a') { // no word starts here
			continue
		}
		if asksAt(text[:i], text[i:], isPath) {
			return true
		}
	}
	return false
}

// asksAt looks at the identifier that text starts with. before may end in its first words.
func asksAt(before, text []byte, isPath bool) bool {
	var buffer [len("order_directions")]byte
	letters, end := buffer[:0], 0
	for ; end < len(text) && end < maxName && (ascii.IsLetter(text[end]) || ascii.IsDigit(text[end]) || text[end] == '_' || text[end] == '-'); end++ {
		if ascii.IsLetter(text[end]) && len(letters) < cap(letters) {
			letters = append(letters, text[end]|' ')
		}
	}
	after := text[end:]
	switch string(letters) {
	case "asc", "desc", "ascending", "descending": // desc is also short for description
		return !isPath && (len(letters) > len("desc") || !isName(before, after))
	case "order":
		const by = " by "
		if len(after) >= len(by) && bytes.EqualFold(after[:len(by)], []byte(by)) {
			return true
		}
		earlier := bytes.TrimRight(before, "_-") // as in purchase_order
		return !isPath && isName(before, after) && (len(earlier) == 0 || !ascii.IsLetter(earlier[len(earlier)-1])) && !isNumber(after)
	case "orderby", "orderbys", "orderedby", "ordering", "orderings", "orderdir", "orderdirection", "orderfield", "orderfields", "ordercol", "ordercolumn", "sidx", "sord":
	case "sortcode": // of a British bank
		return false
	default:
		if !bytes.HasPrefix(letters, []byte("sort")) && !bytes.HasPrefix(letters, []byte("orderby")) {
			return false
		}
	}
	isFlag := (len(before) == 0 || before[len(before)-1] == '&') && (len(after) == 0 || after[0] == '&')
	return isPath || isFlag || isName(before, after) || bytes.HasPrefix(after, []byte("(")) || bytes.HasSuffix(before, []byte("$"))
}

// maxName bounds the bytes that are read for each word.
const maxName = 64

// isName reports whether what stands around a word makes it the name of a field that has a value.
func isName(before, after []byte) bool {
	if bytes.HasSuffix(before, []byte(`name="`)) || bytes.HasSuffix(before, []byte("<")) { // a part of a form, or an element
		return true
	}
	if len(after) > 1 && after[0] == '.' && ascii.IsLetter(after[1]) {
		return true
	}
	after = bytes.TrimLeft(after, `\"'] `)
	if len(after) == 0 || bytes.IndexByte([]byte("=:[>"), after[0]) < 0 {
		return false
	}
	value := bytes.TrimLeft(after[1:], " ")
	return len(value) > 0 && value[0] != '&' && !bytes.HasPrefix(value, []byte("null")) && !bytes.HasPrefix(value, []byte(`""`))
}

// isNumber reports whether the value after a name starts as a number does, as that of an order in a
// shop would.
func isNumber(after []byte) bool {
	value := bytes.TrimLeft(after, `\"'] =:>`)
	return len(value) > 0 && ascii.IsDigit(value[0]) || bytes.HasPrefix(value, []byte("[number:")) || bytes.HasPrefix(value, []byte("[digits:"))
}
