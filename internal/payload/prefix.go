package payload

// CommonPrefix returns the length of the longest common prefix of a and b.
func CommonPrefix[T string | []byte](a, b T) int {
	n, i := min(len(a), len(b)), 0
	// Comparing whole blocks uses the processor's vector instructions.
	for _, block := range [...]int{256, 16, 1} {
		for i+block <= n && string(a[i:i+block]) == string(b[i:i+block]) {
			i += block
		}
	}
	return i
}
