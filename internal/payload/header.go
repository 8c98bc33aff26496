package payload

// HeaderSize estimates the bytes of memory that a parsed header uses, for the limits on
// buffered and queued data.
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
