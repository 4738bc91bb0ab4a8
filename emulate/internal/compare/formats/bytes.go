package formats

import "bytes"

var unknown = &Format{
	Name:   "binary data",
	Caveat: "an unknown format, compared as bytes",
	is:     func(string, []byte) bool { return true },
	decode: (*decoder).rest,
}

// MINC2 is HDF5, which has no reader in Go that is worth a result's trust.
var minc2 = &Format{
	Name:   "MINC2 or other HDF5",
	Caveat: "MINC2 or other HDF5, compared as bytes, so its history counts too",
	is:     func(_ string, head []byte) bool { return bytes.HasPrefix(head, []byte("\x89HDF\r\n\x1a\n")) },
	decode: (*decoder).rest,
}
