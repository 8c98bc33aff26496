package payload

// DefaultMaxBody is the default of max_body: the largest decoded body, in bytes, that is compared.
const DefaultMaxBody = 4 << 20
