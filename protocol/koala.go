package protocol

// Request is what a job asks of KOALA.
type Request struct{}
