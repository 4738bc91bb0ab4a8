package badinput

import (
	"fmt"
	"strings"
)

// List joins the first few of a user's names for a message, and counts the rest.
func List(names []string) string {
	const listed = 8
	if len(names) <= listed {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:listed], ", "), len(names)-listed)
}
