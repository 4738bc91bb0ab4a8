package formats

import (
	"bytes"
	"encoding/xml"
	"io"
	"slices"
)

// maxCIFTI bounds the memory for the XML of a CIFTI file.
const maxCIFTI = 256 << 20

// emitCIFTI reads the extension that says what the rows and columns of a CIFTI
// matrix stand for.
func emitCIFTI(d *decoder, size int64) {
	if size > maxCIFTI {
		d.failf("its CIFTI extension has more than %d MiB; compare it through a --filter", maxCIFTI>>20)
		return
	}
	var extension bytes.Buffer
	_, err := io.CopyN(&extension, d.r, size)
	d.fail(err)
	kept := withoutProvenance(bytes.TrimRight(extension.Bytes(), "\x00"))
	d.array(bytes.NewReader(kept), array{name: "CIFTI byte", scalar: u8, shape: []int64{int64(len(kept))}})
}

// withoutProvenance cuts out the matrix's own MetaData, where programs put their
// command lines and folders. It returns any other text as it is.
func withoutProvenance(text []byte) []byte {
	decoder := xml.NewDecoder(bytes.NewReader(text))
	for {
		begin := decoder.InputOffset()
		token, err := decoder.Token()
		if err != nil {
			return text
		}
		element, opens := token.(xml.StartElement)
		if !opens || element.Name.Local == "CIFTI" || element.Name.Local == "Matrix" {
			continue
		}
		if err := decoder.Skip(); err != nil {
			return text
		}
		if element.Name.Local == "MetaData" {
			return slices.Concat(bytes.TrimSpace(text[:begin]), text[decoder.InputOffset():])
		}
	}
}
