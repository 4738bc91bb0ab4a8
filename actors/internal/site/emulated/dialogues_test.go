package emulated_test

import (
	"testing"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/actors/internal/actortest"
)

func TestDialogues(t *testing.T) { actortest.Scripts(t, builtin.Registry()) }
