package cli

import (
	"io"

	"github.com/gridstage/gridstage/emulate/internal/results"
)

func printClassification(io.Writer, *results.Classification) {}
