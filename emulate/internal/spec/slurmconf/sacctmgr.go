package slurmconf

import "strings"

var dumpLine = lazy(`^(?i)(Cluster|Parent|Account|User)\s+-\s+(.*)$`)

// readFile tells the forms of sacctmgr's output apart by their first line.
func (d *database) readFile(file, text string) {
	var lines []setting
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		// A dump that went to standard output begins with a word on its file.
		if line != "" && line[0] != '#' && !strings.HasPrefix(line, "sacctmgr:") && !strings.HasPrefix(line, "No filename given") {
			lines = append(lines, setting{text: line, file: file, line: i + 1})
		}
	}
	if len(lines) == 0 {
		d.fail(setting{file: file}, "it is empty")
		return
	}
	columns := strings.Split(strings.ReplaceAll(lines[0].text, " ", ""), "|")
	switch {
	case dumpLine().MatchString(lines[0].text):
		d.readDump(lines)
	case containsFold(columns, "Account") && containsFold(columns, "User") && !containsFold(columns, "JobID"):
		d.readAssociations(d.readTable(columns, lines))
	case containsFold(columns, "Name") && len(columns) > 1:
		d.qos = append(d.qos, d.readTable(columns, lines)...)
	default:
		d.fail(lines[0], "this is not the output of `sacctmgr dump`, `sacctmgr -P show assoc` or `sacctmgr -P show qos`")
	}
}

// readTable returns the rows under the first line, which names the columns.
func (d *database) readTable(columns []string, lines []setting) []record {
	if len(lines) == 1 {
		d.note(lines[0], "the table has no row under this header")
	}
	var rows []record
	for _, line := range lines[1:] {
		cells := strings.Split(line.text, "|")
		if len(cells) != len(columns) {
			d.fail(line, "it has %d fields, and the first line names %d", len(cells), len(columns))
			return nil
		}
		var row record
		for i, cell := range cells {
			line.key, line.text = columns[i], strings.TrimSpace(cell)
			if line.key != "" {
				row = append(row, line)
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func (d *database) readAssociations(rows []record) {
	for _, row := range rows {
		name, parent := row.get("Account"), row.get("ParentName", "ParName")
		if !parent.given() {
			d.fail(setting{file: name.file}, "it does not say where accounts lie in the tree; add ParentName to sacctmgr's format=")
		} else if name.text == "" {
			d.fail(name, "it names no account")
		}
		d.associations = append(d.associations, association{
			from: name, cluster: row.get("Cluster").text, settings: row,
			account: strings.ToLower(name.text), parent: strings.ToLower(parent.text), user: row.get("User").text,
		})
	}
}

// readDump reads lines such as "User - 'ann':Fairshare=2". Each Parent line says under
// which account the next ones lie.
func (d *database) readDump(lines []setting) {
	cluster, parent := "", "root"
	for _, line := range lines {
		match := dumpLine().FindStringSubmatch(line.text)
		if match == nil {
			d.fail(line, "a line of a dump begins with Cluster, Parent, Account or User, and a dash")
			return
		}
		name, settings := d.splitDumpLine(line.with(match[2]))
		a := association{from: line, settings: settings}
		switch strings.ToLower(match[1]) {
		case "parent":
			parent = strings.ToLower(name)
			continue
		case "cluster":
			cluster, a.account = name, "root"
		case "account":
			a.account, a.parent = strings.ToLower(name), parent
		default:
			a.account, a.user = parent, name
		}
		a.cluster = cluster
		d.associations = append(d.associations, a)
	}
}

var (
	dumpName = lazy(`^(?:'([^']+)'|"([^"]+)"|([^:'"]+))(?::|$)`)
	// A quoted value may hold an apostrophe. One that is not quoted may hold a colon in a
	// time, or in the name of a resource such as gres/gpu:a100.
	dumpSetting = lazy(`^(\w+)[-+]?=(?:'(.*?)'|"(.*?)"|((?:/[\w-]+:|:\d|[^:'"])*))(?::|$)`)
)

func (d *database) splitDumpLine(line setting) (name string, settings record) {
	match := dumpName().FindStringSubmatch(line.text)
	if match == nil {
		d.fail(line, "a name in quotes must follow the dash")
		return "", nil
	}
	name = match[1] + match[2] + match[3]
	for rest := line.text[len(match[0]):]; rest != ""; rest = rest[len(match[0]):] {
		match = dumpSetting().FindStringSubmatch(rest)
		if match == nil {
			d.fail(line, "%.40q is not of the form Key=Value", rest)
			return "", nil
		}
		line.key, line.text = match[1], match[2]+match[3]+match[4]
		settings = append(settings, line)
	}
	return name, settings
}
