package ahead

import "math"

// ShareAllWindows has c use its cores also where that does not pay.
func (c *Cores) ShareAllWindows() { c.least, c.gauge = 1, gauge{heavy: true, untilDue: math.MaxInt} }
