package payload

// DefaultMaxBody is the most decoded bytes of a body that are compared, unless
// max_body says otherwise.
const DefaultMaxBody = 4 << 20
