package protocol

// CompareRules say which parts of a job's outputs are context, and not result.
// The zero value ignores only what each known format declares to be context.
//
// A pattern of files is a glob, in which ** crosses folders. It matches at any
// depth, and inside archives, unless it begins with a slash.
type CompareRules struct {
	// Preset names a built-in set of rules that these add to.
	Preset string `msgpack:"preset"`
	// Exclude holds patterns of files and folders to leave out.
	Exclude []string `msgpack:"exclude"`
	// Ignore holds regular expressions. A line of text that matches one is left out.
	Ignore []string `msgpack:"ignore"`
	// Mask holds regular expressions. Only the text that matches is left out.
	Mask []string `msgpack:"mask"`
	// Of the Filters, the first that matches a file is used.
	Filters []CompareFilter `msgpack:"filters"`
	// MaxInflated is how many bytes one file may unpack to. Zero is the default.
	MaxInflated int64 `msgpack:"max_inflated"`
}

// CompareFilter replaces some files with what a command prints for them.
type CompareFilter struct {
	Files string `msgpack:"files"`
	// Command gets the file on its standard input, or else in place of each "{}".
	Command []string `msgpack:"command"`
}
