package standin

// These are at least the bytes that each takes in a message, beside its texts and lists.
const (
	jobBytes        = 400
	detailBytes     = 1200
	stepBytes       = 250
	dependencyBytes = 100
	// elementBytes is for a number in a list, or for the length of a text there.
	elementBytes = 9
)

// LeastJobSize returns the Size of a job that has no texts and no lists.
func LeastJobSize(withDetail bool) int {
	if withDetail {
		return jobBytes + detailBytes
	}
	return jobBytes
}

// Size returns at least the bytes that a job takes in a message.
func (j *Job) Size() int {
	size := LeastJobSize(j.Detail != nil) + lengthOf(j.Name, j.User, j.Account, j.QOS, j.Partition, j.Cluster, j.Reason, j.NodeList)
	d := j.Detail
	if d == nil {
		return size
	}
	size += d.Request.size() + lengthOf(d.Group, d.Stdin, d.Stdout, d.Stderr) + sizeOfSteps(d.Steps)
	for _, share := range d.Shares {
		size += stepBytes + len(share.NodeList)
	}
	for _, past := range d.Earlier {
		size += jobBytes + len(past.NodeList) + sizeOfSteps(past.Steps)
	}
	return size
}

func (r *Request) size() int {
	size := lengthOf(r.Cluster, r.Name, r.Comment, r.MailUser, r.MailType, r.Partition, r.Account, r.QOS) +
		lengthOf(r.GPUType, r.NodeList, r.Exclude) + lengthOf(r.Features...) +
		lengthOf(r.Command, r.Dir, r.SubmitDir, r.Output, r.Error, r.Input, r.SubmitLine) + lengthOf(r.Args...) +
		elementBytes*(len(r.Features)+len(r.Args))
	for _, d := range r.After.List {
		size += dependencyBytes + elementBytes*len(d.Job.Tasks)
	}
	return size
}

func sizeOfSteps(steps []Step) (size int) {
	for i := range steps {
		size += stepBytes + lengthOf(steps[i].Name, steps[i].NodeList)
	}
	return size
}

func lengthOf(texts ...string) (length int) {
	for _, text := range texts {
		length += len(text)
	}
	return length
}
