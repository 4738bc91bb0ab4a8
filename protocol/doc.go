// Package protocol is the vocabulary of a grid: virtual time, addresses, the
// messages that actors exchange, and their msgpack form. It knows nothing of
// who sends a message or how it travels.
//
// A message is a msgpack map from field names to values, with empty fields left
// out. A field can therefore be added without changing what older programs and
// traces mean.
package protocol
