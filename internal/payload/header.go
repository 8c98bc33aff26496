package payload

// HeaderSize is about how many bytes a parsed header keeps alive, for the bounds
// on what is held and queued.
func HeaderSize(header map[string][]string) int {
	const overhead = 48 // a map slot and a string header
	n := 0
	for name, values := range header {
		n += len(name)
		for _, v := range values {
			n += len(v) + overhead
		}
	}
	return n
}
